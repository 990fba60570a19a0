from datetime import date

import pytest

from gallery.access import AccessRule, Permit
from tests.support.records import at

RULES = [
    AccessRule(groups=["Guards"], start="22:00", end="06:00", days=["fri"]),
    AccessRule(groups=["owners"]),
]


@pytest.mark.parametrize(
    ("groups", "time", "expected"),
    [
        (["guards"], "2026-03-06T22:00", (True, "in the group Guards")),
        (["guards"], "2026-03-07T05:59", (True, "in the group Guards")),
        (["guards"], "2026-03-07T06:00", (False, "outside the allowed hours")),
        (["guards"], "2026-03-06T05:00", (False, "outside the allowed hours")),
        (["guards", "owners"], "2026-03-08T00:00", (True, "in the group owners")),
        ([], "2026-03-06T22:00", (False, "in no allowed group")),
    ],
)
def test_access(groups, time, expected):
    assert Permit(tuple(groups)).access(RULES, at(time)) == expected


def test_validity_counts_whole_days_and_consent_only_where_it_is_required():
    permit, days = (
        Permit(valid_from="2026-03-02", valid_until="2026-03-03"),
        [date(2026, 3, n) for n in range(1, 5)],
    )
    assert [permit.admits(day, needs_consent=False) for day in days] == [False, True, True, False]
    assert not permit.admits(days[1], needs_consent=True)
    assert [Permit(consent_date="2026-03-02").admits(day, True) for day in days[:2]] == [
        False,
        True,
    ]
