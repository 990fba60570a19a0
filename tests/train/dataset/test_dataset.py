import pytest

from engine.errors import EngineError
from train.dataset.sources import read_table

TABLES = {
    "plain": "path,id\na b.jpg,0042\nsub/c.jpg,Peña\n",
    "no headings": "a b.jpg,0042\nsub/c.jpg,Peña",
    "spreadsheet": "\ufeffStaff, March\r\n\r\nPerson ID;Note;File\r\n"
    "0042;x, y;a b.jpg\r\n;;\r\nPeña;;sub\\c.jpg\r\n",
    "tabs": 'PATH\tLabel\n"a b.jpg"\t 0042 \nsub/c.jpg\tPeña\nsub/c.jpg\tPeña\n',
}


@pytest.fixture
def read(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("a b.jpg", "sub/c.jpg"):
        (tmp_path / name).touch()

    def read(text, encoding="utf-8"):
        (tmp_path / "list.csv").write_bytes(text.encode(encoding))
        return [(path.name, who) for path, who in read_table(tmp_path / "list.csv")]

    return read


@pytest.mark.parametrize("form", TABLES)
def test_every_form_of_table_gives_the_same_photos(read, form):
    assert read(TABLES[form]) == [("a b.jpg", "0042"), ("c.jpg", "Peña")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,id\na b.jpg,1\nnone.jpg,2", "row 3: there is no file"),
        ("path,id\na b.jpg,", "row 2: it needs both"),
        ("path,id\na b.jpg,1\na b.jpg,2", "two people"),
        ("id,path,person_id\n1,a b.jpg,x", "id and person_id"),
        ("path,id\na b.jpg,Lee, Ann", "too many cells"),
        ("nothing of use", "headed `path` and `id`"),
        ("path,id\na b.jpg,Peña", "CSV UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(EngineError, match=cause):
        read(text, "cp1252")


def test_nobody_is_in_both_parts(split):
    training, held_out = split
    assert (len(training.by_person), len(held_out.by_person)) == (10, 30)
    assert not set(training.rows // 2) & set(held_out.rows // 2)
