"""From recorded passages to days, for `payroll` and `reports`.

`queries` reads the passages that `records.recorder` has stored, with their `corrections`. `stays`
builds each person's stays and gives them to days, with `undirected` for doors that are used both
ways. `day_status` gives each day its status, asking `blind_spots` whether the cameras could have
missed someone, and `estimates` proposes what is missing. `days` puts those together. `presence`
says who may be inside, and `feed` publishes the check-ins and check-outs.
"""
