import numpy as np
import pytest

from engine.errors import EngineError
from engine.measure.verification import accuracy, read_pairs

LISTS = {
    "lfw": "2\t1\nana\t1\t2\nana\t1\tbo\t1\n",
    "spreadsheet": "\ufeffPairs\r\nname;n;other;m\r\nana;1;2;\r\n;;;\r\nana;1;bo;1\r\n",
    "spaces": "ana  0001 2\n\nana 1 bo 1",
    "paths": "a,b,same\nana/ana_0001.jpg,ana\\ana_0002.png,TRUE\nana/ana_0001.jpg,bo/1.jpg,0",
}


@pytest.fixture
def read(tmp_path):
    for name in ("ana/ana_0001.jpg", "ana/ana_0002.png", "bo/1.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def read(text, encoding="utf-8"):
        (tmp_path / "pairs.txt").write_bytes(text.encode(encoding))
        return read_pairs(tmp_path / "pairs.txt", tmp_path)[0]

    return read


@pytest.mark.parametrize("form", LISTS)
def test_every_form_of_list_gives_the_same_pairs(read, form):
    assert [(pair.first.name, pair.second.name, pair.same) for pair in read(LISTS[form])] == [
        ("ana_0001.jpg", "ana_0002.png", True),
        ("ana_0001.jpg", "1.jpg", False),
    ]


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("ana 1 2\nana 1 bo 7", "utf-8", "line 2.*no photo bo/bo_0007"),
        ("ana 1 2\nwhat is this", "utf-8", "line 2: expected"),
        ("ana 1 2", "utf-8", "of one person and of two"),
        ("ana 1 2", "utf-16", "Save it as UTF-8"),
    ],
)
def test_a_bad_list_is_refused_with_its_cause(read, text, encoding, cause):
    with pytest.raises(EngineError, match=cause):
        read(text, encoding)


def test_each_fold_is_scored_at_the_threshold_of_the_others():
    scores = np.array([0.9, 0.1, 0.9, 0.1, 0.4, 0.3], np.float32)
    same = np.array([True, False] * 3)
    # The last fold could be told apart by itself, but not at the others' threshold of 0.5.
    assert accuracy(scores, same, folds=3).mean == pytest.approx(5 / 6)
