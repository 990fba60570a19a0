"""From days to pay.

`pay` counts a day's minutes under each pay code, `review` says which days need a person, and
`figures` holds both in the form that reports show. `closed_months` stores a month's figures, and
`closing` freezes them. `ledger` gives any period's, and a closed month's later changes as
adjustments.
"""
