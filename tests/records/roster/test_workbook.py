import io
import random
import tracemalloc
import zipfile
from contextlib import suppress

import pytest

from doorpost.actions.rosters import ImportOptions, import_file
from records.errors import RecordsError
from records.roster.parsing import read_roster
from records.roster.spreadsheets import readings

SHEET, STRINGS, STYLES, BOOK = (
    f"xl/{name}.xml" for name in ("sheet", "sharedStrings", "styles", "workbook")
)
HEADINGS = '<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c><c t="s"><v>2</v></c></row>'
PERSON = (
    '<row r="2"><c r="A2" s="1"><v>42</v></c><c t="s"><v>3</v></c><c s="2"><v>46477</v></c></row>'
)
ZOE = {2: {"id": "0042", "name": "Zoë Müller", "valid_until": "2027-03-31"}}


def parts(rows=PERSON, strings="", styles="", below="", sheets=""):
    kinds = {"worksheet": SHEET, "sharedStrings": STRINGS, "styles": STYLES}
    links = "".join(
        f'<Relationship Id="{kind}" Type="a/{kind}" Target="/{name}"/>'
        for kind, name in kinds.items()
    )
    return {
        BOOK: f'<workbook xmlns:r="r"><workbookPr/><sheets>{sheets}<sheet r:id="worksheet"/>'
        "</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
        SHEET: f"<worksheet><sheetData>{HEADINGS}{rows}</sheetData>{below}</worksheet>",
        STRINGS: "<sst><si><t>id</t></si><si><t>name</t></si><si><t>valid until</t></si>"
        "<si><r><t>Zoë_x000D_</t></r><r><t>Müller</t></r><rPh><t>ゾーイ</t></rPh></si>"
        f"{strings}</sst>",
        STYLES: '<styleSheet><numFmts><numFmt numFmtId="164" formatCode="0000"/></numFmts><cellXfs>'
        f'<xf/><xf numFmtId="164"/><xf numFmtId="14"/>{styles}</cellXfs></styleSheet>',
    }


def packed(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text, method)
    return file.getvalue()


def edited(name, old, new):
    files = parts()
    assert old in files[name]
    return files | {name: files[name].replace(old, new)}


def rows_of(content):
    return read_roster(content, {}, None).rows


@pytest.mark.parametrize(
    "files",
    [
        parts(),
        parts(below='<mergeCells><mergeCell ref="D1:XFD1048576"/></mergeCells>'),
        parts(PERSON + '<row r="1048576"><c r="XFD1048576" s="1"/></row>'),
        parts(sheets='<sheet state="hidden" r:id="missing"/>'),
        edited(SHEET, '<c s="2"><v>46477', '<c t="d"><v>2027-03-31T00:00:00'),
        edited(SHEET, '<c t="s"><v>3</v>', '<c t="inlineStr"><is><t> Zoë  Müller</t></is>'),
        edited(SHEET, '<c t="s"><v>3', '<c t="str"><f>D2&amp;E2</f><v>Zoë Müller'),
        edited(SHEET, '"s"><v>3</v>', '"inlineStr"><v>Zoë Müller</v><is><t>Zoë Müller</t></is>'),
        edited(SHEET, '"s"><v>3</v>', '"inlineStr"><v>Zoë Müller</v>'),
        edited(SHEET, "<v>3</v>", "<v>3</v><is><t>Zoë Müller</t></is>"),
        parts(sheets='<sheet r:id=""/>'),
        edited("xl/_rels/workbook.xml.rels", 'Type="a/styles"', 'Type="a/other"'),
        edited("xl/_rels/workbook.xml.rels", 'Type="a/sharedStrings"', 'Type="a/other"'),
        edited(SHEET, "46477</v></c>", "46477</v></c><c><f>A2</f></c>"),
        edited(SHEET, "<v>42</v>", "<v>4.2E1</v>"),
        edited(SHEET, "46477", "45015") | {BOOK: edited(BOOK, "Pr/", 'Pr date1904="1"/')[BOOK]},
    ],
)
def test_the_ways_to_write_one_sheet(files):
    assert rows_of(packed(files)) == ZOE


DATE = '<c s="2"><v>46477</v></c>'


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (DATE, "<c><f>TODAY()</f><v/></c>", "row 2, valid_until: a formula.*save it again"),
        (DATE, '<c t="str"><f>D2</f></c>', "row 2, valid_until: a formula"),
        (DATE, '<c><f t="shared" si="0"/></c>', "row 2, valid_until: a formula"),
        ("<v>42</v>", "<f>D2</f>", "row 2, id: a formula"),
        ('<c t="s"><v>2</v>', "<c><f>D2</f>", "row 1: a formula"),
        ('s="1"><v>42', 't="e"><f>NA()</f><v>#N/A', "row 2, id: #N/A.*mend the formula"),
        ('t="s"><v>3', 't="e"><v>#SPILL!', "row 2, name: #SPILL!"),
    ],
)
def test_a_formula_that_gave_no_value_is_a_fault(old, new, fault):
    with pytest.raises(RecordsError, match=fault):
        rows_of(packed(edited(SHEET, old, new)))


def test_a_formula_may_give_empty_text():
    files = edited(SHEET, DATE, '<c t="str"><f>""</f><v></v></c>')
    assert rows_of(packed(files)) == {2: ZOE[2] | {"valid_until": ""}}


@pytest.mark.parametrize(
    "error", ["#N/A", "#REF!", "#DIV/0!", "#NAME?", "#NV", "#¡VALOR!", "#ЗНАЧ!", "Err:502"]
)
def test_an_error_in_a_csv_is_a_fault_only_in_a_used_column(error):
    for row, field in ((f"{error},Ana", "id"), (f"{error},", "id"), (f"7,{error}", "name")):
        with pytest.raises(RecordsError, match=f"row 2, {field}: .*mend the formula"):
            rows_of(f"id,name\n{row}".encode())
    assert rows_of(f"id,name,note\n#7,#A,{error}".encode()) == {2: {"id": "#7", "name": "#A"}}


DAMAGED = {
    "cut short": edited(SHEET, "</row></sheetData></worksheet>", ""),
    "cut in the headings": parts() | {SHEET: "<worksheet><sheetData><ro"},
    "missing string": edited(SHEET, "<v>3</v>", "<v>9</v>"),
    "negative string": edited(SHEET, "<v>3</v>", "<v>-1</v>"),
    "missing style": edited(SHEET, 's="1"', 's="9"'),
    "no number": edited(SHEET, "<v>42</v>", "<v>x</v>"),
    "endless number": edited(SHEET, "<v>42</v>", "<v>1e999</v>"),
    "row twice": parts(PERSON * 2),
    "row past the last": edited(SHEET, 'r="2"', 'r="99999999999"'),
    "column past the last": edited(SHEET, "A2", "AAAAAAA2"),
    "entities": edited(SHEET, "<worksheet>", '<!DOCTYPE a [<!ENTITY b "c">]><worksheet>'),
    "encoding": edited(SHEET, "<worksheet>", '<?xml version="1.0" encoding="x"?><worksheet>'),
    "no sheet": {name: text for name, text in parts().items() if name != SHEET},
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_damage_is_refused_by_the_name_of_the_file(damage):
    with pytest.raises(RecordsError, match=r"staff\.xlsx: it is damaged"):
        import_file(None, "test", packed(DAMAGED[damage]), "staff.xlsx", ImportOptions())


def mutated(content, chance):
    start = chance.randrange(len(content))
    end = start + chance.choice((0, 1, 1, 4, 40))
    filler = chance.choice((b"", b"-", b"9" * 30, b"x", b"e", b".", chance.randbytes(end - start)))
    return content[:start] + filler + content[end:]


def test_random_damage_raises_nothing_else():
    chance, files = random.Random(0), {name: text.encode() for name, text in parts().items()}
    read = 0
    for name in chance.choices([*files, None], k=1500):
        changed = {name: mutated(files[name], chance)} if name else {}
        content = packed(files | changed) if name else mutated(packed(files), chance)
        with suppress(RecordsError):
            read += bool(rows_of(content))
    assert 0 < read < 750


LONG_CELL = '<c t="s"><v>4</v></c>'
BOMBS = {
    "cells": (lambda: parts(f"<row>{'<c/>' * 2_000_000}</row>"), "16,384 cells"),
    "styles": (lambda: parts(styles="<xf/>" * 1_000_000), "200,000 styles"),
    "nesting": (lambda: parts("<a>" * 1_000_000), "damaged"),
    "one tag": (lambda: parts(f'<row a="{"a" * 9_000_000}"/>'), "damaged"),
    "strings": (lambda: parts(strings="<si/>" * 2_000_000), "far more"),
    "rows": (lambda: parts("<row/>" * 2_000_000), "far more"),
    "merges": (lambda: parts(below='<mergeCell ref="A1:B2"/>' * 800_000), "far more"),
    "one string everywhere": (
        lambda: parts(f"<row>{LONG_CELL * 3}</row>" * 9000, f"<si><t>{'a ' * 15_000}</t></si>"),
        "far more",
    ),
    "sheets": (
        lambda: parts(sheets='<sheet r:id="worksheet"/>' * 9000) | {SHEET: "<worksheet/>"},
        "far more",
    ),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_small_workbook_cannot_ask_for_much_work(bomb):
    files, cause = BOMBS[bomb]
    content = packed(files())
    assert len(content) < 50_000
    with pytest.raises(RecordsError, match=cause):
        rows_of(content)


def test_a_method_that_unpacks_without_a_limit_is_refused():
    with pytest.raises(RecordsError, match="damaged"):
        rows_of(packed(parts(), zipfile.ZIP_BZIP2))


@pytest.mark.parametrize("cell", [b",", b'"\n",'])
def test_a_csv_row_of_millions_of_cells_is_never_built(cell):
    content = b"id,name\n" + cell * 2_000_000
    tracemalloc.start()
    try:
        with pytest.raises(RecordsError, match="16,384 cells"):
            rows_of(content)
        assert tracemalloc.get_traced_memory()[1] < 3 * len(content)
    finally:
        tracemalloc.stop()


def test_a_person_far_below_the_others_is_not_passed_over():
    with pytest.raises(RecordsError, match="500,000 rows"):
        rows_of(packed(parts(PERSON + '<row r="1040000"><c><v>7</v></c></row>')))


def test_a_long_list_that_packs_well_is_no_bomb(monkeypatch):
    monkeypatch.setattr("records.roster.xml_parts.FREE_WORK", 0)
    same = '<c t="inlineStr"><is><t>Sales and marketing</t></is></c>' * 4
    rows = "".join(f"<row><c><v>{number}</v></c>{same}</row>" for number in range(5000))
    assert sum(1 for _ in next(readings(packed(parts(rows)))).rows) == 5001
