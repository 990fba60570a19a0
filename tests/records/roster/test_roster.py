import io
from datetime import date

import openpyxl
import pytest

from doorpost.actions.rosters import ImportOptions, import_file
from records.errors import RecordsError
from records.reports.builder import Report
from records.reports.rows import DayRow
from records.roster import dated_facts
from records.roster.dates import parse_date
from records.roster.parsing import read_roster, roster_of
from tests.support.firm import file_of
from tests.support.records import passed

EXPECTED = [
    {"id": "0042", "name": "Zoë, Müller", "valid_until": "2027-03-31"},
    {"id": "7", "name": "张伟", "valid_until": "2027-12-01"},
]


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (
        ["Staff"],
        [],
        [None, "ID", "Name", "Valid until"],
        [None, 42, "Zoë, Müller", date(2027, 3, 31)],
        [None, 7.0, "张伟", "1.12.2027"],
    ):
        sheet.append(row)
    sheet["B4"].number_format = "0000"
    book.save(file := io.BytesIO())
    return file.getvalue()


FORMS = {
    "plain": 'id,name,valid_until\n0042,"Zoë, Müller",2027-03-31\n7,张伟,2027-12-01',
    "german": "\ufeffsep=;\r\nID;Name;Valid until;\r\n0042;Zoë, Müller;31.03.2027;\r\n"
    ";;;\r\n7;张伟;1.12.27;\r\n",
    "american": "Employee ID\tFull name\tVALID-UNTIL\n 0042 \tZoë, Müller\t3/31/2027\n"
    "7\t张伟\t12/1/2027\n",
    "words": "Staff, 2027\n\nvalid_until|id|name\nMarch 31, 2027|0042|Zoë, Müller\n"
    "1-Dec-27|7|张伟\n",
}


@pytest.mark.parametrize("form", [*FORMS, "xlsx"])
def test_every_form_gives_the_same_people(form):
    content = workbook() if form == "xlsx" else FORMS[form].encode()
    assert list(read_roster(content, {}, None).rows.values()) == EXPECTED


def test_rosters_from_real_spreadsheets_agree(outside):
    files = sorted(outside("TEST_DATA_DIR", "rosters").iterdir())
    first, *others = (
        list(read_roster(path.read_bytes(), {}, None).rows.values()) for path in files
    )
    assert others == [first] * (len(files) - 1)
    assert (first[0]["id"], first[2]["department"]) == ("0042", "=SUM(A1:A9)")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,valid_until\n1,\n2,01/02/2027", "row 3, valid_until.*day or with the month"),
        ("id,valid_until\n1,13/02/2027\n2,02/13/2027", "row 2.*day or with the month"),
        ("id,valid_until\n1,2027-02-30", "row 2.*not a date"),
        ("id,valid_until\n1,March 2027", "row 2.*not a date"),
        ("id,valid_from,valid_until\n1,2027-02-02,2027-02-01", "row 2: valid_until lies before"),
        ("id,name\n1,Ann\n2,Zoë", "row 3 is not UTF-8"),
        ("id,name\n1,Ann\n1,Bo", "rows 2 and 3.*differ in name"),
        ("id,name\n1,Ann\nPrinted on: 1 May,", "row 3 holds only"),
        ("id,name\nab,Ann\nAB,Ann", "row 3.*letter case"),
        ("id,name\n,Ann", "row 2, id"),
        ("id,name\n1,Lee, Ann", "row 2 has more cells"),
        ('id,name\n1,"Ann\n2,Bo', "not CSV"),
        ("id,name\n1.23457E+11,Ann", "rounded"),
        ("number,name\n1,Ann", "choose the column"),
        ("PK\x03\x04 cut off", "damaged"),
        ("", "is empty"),
    ],
)
def test_a_bad_roster_is_refused_with_its_row_and_changes_nothing(site, text, cause):
    with pytest.raises(RecordsError, match=cause):
        import_file(site, "test", text.encode("cp1252"), "staff.csv", ImportOptions())
    assert site.gallery.people() == []


def test_headings_can_be_mapped_and_the_order_of_dates_given():
    roster = read_roster(
        b"Nr,id,Bis,Room\n1,x,01/02/2027,4", {"id": "nr", "valid_until": "Bis"}, "mdy"
    )
    assert (roster.rows, roster.ignored) == (
        {2: {"id": "1", "valid_until": "2027-01-02"}},
        ["id", "Room"],
    )
    assert parse_date("2027年3月1日", None) == parse_date("2027-03-01 00:00:00", None)


def imported(site, text, **options):
    changes, _ = import_file(site, "test", text.encode(), "staff.csv", ImportOptions(**options))
    with site.database.connect() as connection:
        return changes, dated_facts.History(dated_facts.load(connection))


def test_a_later_import_leaves_the_past_alone(site, redis):
    march, today = date(2026, 3, 2), date.today()  # noqa: DTZ011
    imported(site, "id,shift,department\n0042,day,Sales")
    passed(redis, "0042", "2026-03-02T08:00")
    _, history = imported(site, "id,shift,department,shift_from\n0042,night,R&D,\nnew,day,,")
    assert [history.on("0042", "shift", day) for day in (march, today)] == ["day", "night"]
    assert [history.on("0042", "department", day) for day in (march, today)] == ["Sales", "R&D"]
    assert [history.on("new", "employment", day) for day in (march, today)] == [None, "/"]
    _, history = imported(site, "id,shift\n0042,early", since=march)
    assert [history.on("0042", "shift", day) for day in (march, today)] == ["early", "early"]
    with pytest.raises(RecordsError, match="dropped the zeros"):
        imported(site, "id\n42")


def test_a_rota_and_importing_it_again(site):
    rota = (
        "id,shift,shift_from,shift_until\na,day,,\na,night,2099-01-05,2099-01-09\n"
        "a,Leave,2099-02-01,2099-02-02\na,late,2099-03-01,"
    )
    [change], history = imported(site, rota, dry_run=True)
    assert "shift night from 2099-01-05 until 2099-01-09" in change.described()
    assert site.gallery.people() == []
    imported(site, rota)
    [change], history = imported(site, rota)
    assert change.described() == []
    days = [date(2099, 1, 4), date(2099, 1, 9), date(2099, 1, 10), date(2099, 3, 1)]
    assert [history.on("a", "shift", day) for day in days] == ["day", "night", "day", "late"]
    assert history.on("a", "shift", date(2099, 2, 2)) == "Leave"

    _, history = imported(
        site, "id,shift,shift_from,shift_until\na,day,,\na,day,2099-02-01,2099-02-02"
    )
    assert [history.on("a", "shift", day) for day in (*days, date(2099, 2, 2))] == [
        "day",
        "night",
        "day",
        "day",
        "day",
    ]


def test_exports_keep_text_as_text():
    texts = ["0042", "张伟", "=SUM(A1:A9)", " @x", "-1+1", "https://a.example"]
    blank = DayRow(*[None] * len(DayRow._fields))._replace(date="2026-03-02", hours=-1.5)
    report = Report("days", [blank._replace(person_id=each) for each in texts])
    file = io.BytesIO(file_of([report], "xlsx"))
    _, *rows = openpyxl.load_workbook(file)["Days"].iter_rows()
    assert [(row[0].value, row[0].data_type, row[0].hyperlink) for row in rows] == [
        (each, "s", None) for each in texts
    ]
    assert (rows[0][2].is_date, rows[0][8].value) == (True, -1.5)

    text = file_of([report], "csv").decode()
    assert text.startswith("\ufeffperson_id,name,date,")
    assert f"\r\n0042,,2026-03-02,,,,-1.5{',' * (len(blank) - 7)}\r\n张伟," in text
    assert all(f"\n'{each}," in text for each in texts[2:5])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"valid_from": "2027-02-02", "valid_until": "2027-02-01"},
            '"Valid until" lies before "Va',
        ),
        ({"department": "a" * 501}, '"Department": it must be plain text'),
    ],
)
def test_a_form_is_refused_in_the_words_of_its_labels(fields, message):
    with pytest.raises(RecordsError, match=message):
        roster_of({"id": "1", **fields})


@pytest.mark.parametrize("later", ["id,valid_from\n7,2027-04-01", "id,valid_until\n7,2027-02-28"])
def test_one_end_of_the_validity_cannot_be_moved_past_the_stored_other(site, later):
    imported(site, "id,valid_from,valid_until\n7,2027-03-01,2027-03-31")
    before = site.gallery.require("7")
    with pytest.raises(RecordsError, match=r"7 would be valid from .* give both dates"):
        imported(site, later)
    assert site.gallery.require("7") == before
