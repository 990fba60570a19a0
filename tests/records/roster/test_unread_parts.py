import io

import openpyxl
import pytest

from records.roster.parsing import read_roster
from tests.support.rosters import load


def test_each_unread_sheet_column_and_row_is_named(site):
    book = openpyxl.Workbook()
    book.active.title = "Plant"
    for row in (
        ["id", "name", None, "Room", "Photo file"],
        ["e16", "Ana", "x", "4", "a.jpg"],
        [None, None, None, "5"],
        ["Total", "=COUNTA(B2:B3)"],
    ):
        book.active.append(row)
    book.active.cell(2, 250, "far out")
    for title in ("Office", "Old"):
        book.create_sheet(title).append(["id"])
    book["Old"].sheet_state = "hidden"
    book.create_sheet("Empty")
    book.save(file := io.BytesIO())

    changes, remarks = load(site, file.getvalue())
    assert list(changes) == ["e16"]
    for part in (
        "sheet 'Office' is not read, only 'Plant'",
        "hidden sheet 'Old'",
        "column 'Room' is not used",
        "column 'Photo file' is not used",
        "no heading, and are not used: C.",
        "first 200 columns",
        "that is used, and are left out: 3.",
        "no people, and are left out: 4 (Total).",
    ):
        assert part in remarks
    assert "Empty" not in remarks
    assert "Photo file" not in load(site, file.getvalue(), follows_photos=True)[1]


@pytest.mark.parametrize(
    "row",
    [",Total,", ",SUM,12", ",Summe:,", ",Grand total,all staff", ",Total: 1,", "Sales Total,12,"],
)
def test_a_sum_row_is_no_person(row):
    roster = read_roster(f"dept,id,name\nSales,1,Ann\n{row}".encode(), {}, None)
    assert (list(roster.rows), len(roster.unread)) == ([2], 1)


@pytest.mark.parametrize("row", [",sum,Ka Sum", ",7,Sum", "Total Rewards,7,", ",total-7,"])
def test_a_person_who_sounds_like_a_sum_is_kept(row):
    assert list(read_roster(f"dept,id,name\n{row}".encode(), {}, None).rows) == [2]
