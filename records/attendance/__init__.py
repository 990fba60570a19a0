"""From recorded passages to days, for `reports`. `day_status` decides who is late or absent.

`queries` reads the passages that `records.recorder` has stored, with their `corrections`. `days`
takes each person through the calendar: `pairing` sorts their passages into days and pairs entries
with exits, and `day_status` gives each day its status, asking `coverage` whether the cameras could
have missed someone. `feed` publishes the resulting check-ins and check-outs.
"""
