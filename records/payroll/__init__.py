"""From days to pay.

`pay` counts a day's minutes under each pay code, `review` says which days need a person, and
`figures` holds both in the form that reports show. `closed_months` stores a month's figures, and
`ledger` gives each period's: stored where the month is closed, and with later changes as adjustments.
"""
