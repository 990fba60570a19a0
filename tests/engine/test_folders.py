import pytest

from engine.errors import PhotoError
from engine.folders import locator, photos_of, survey, without_litter
from engine.photos import photo_bytes


@pytest.fixture
def folder(tmp_path):
    def holding(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return tmp_path

    return holding


def people(folder):
    return {str(each.path.relative_to(folder)): each.original for each in survey([folder])}


def test_what_comes_with_a_photo_is_passed_over(folder):
    photos = {"ana/IMG_0412.HEIC": "ana", "ana/IMG_E0412.JPG": "ana", "bo.jpg": "bo"}
    beside = [
        *("ana/IMG_0412.MOV", "ana/IMG_0412.AAE", "ana/IMG_O0412.AAE", "ana/IMG_0412.DNG"),
        *("ana/IMG_0500.MP4", "ana/@eaDir/IMG_0412.HEIC/THUMB.jpg", "ana/Icon\r", "ana.xmp"),
        *("BO.mov", "bo.CR3", "bo.jpg.supplemental-metadata.json", "bo.jpg:Zone.Identifier"),
        *("__MACOSX/ana/._IMG_0412.HEIC", "._bo.jpg", ".bo.MOV.icloud", "$RECYCLE.BIN/x.jpg"),
    ]
    root = folder(*photos, *beside)
    assert people(root) == photos
    by_shell = photos_of("bo", without_litter([p for p in root.iterdir() if "ana" not in p.name]))
    assert [each.path.name for each in by_shell] == ["bo.jpg"]


def test_nobody_is_passed_over_in_silence(folder):
    root = folder("ana/IMG_1.MOV", "bo/.DS_Store", "cy.mov", "di.dng", "di.xmp", ".ed.jpg.icloud")
    (root / "fay.jpg").symlink_to("gone.jpg")
    found = {each.original: each for each in survey([root])}
    assert list(found) == ["ana", "bo", "cy", "di", "ed", "fay"]
    assert found["ana"].fault == found["bo"].fault == "the folder holds no photo"
    assert found["di"].path.name == "di.dng"
    for person_id, reason in (("ed", "iCloud"), ("fay", "link")):
        with pytest.raises(PhotoError, match=reason):
            photo_bytes(found[person_id].path)


@pytest.mark.parametrize(
    ("name", "person_id"),
    [
        ("e1.jpg.jpg", "e1"),
        ("e1.HEIC.JPG", "e1"),
        ("e1 (1).jpg", "e1"),
        ("e1 - Copy (2).jpg", "e1"),
        ("e1 copy 2.jpg", "e1"),
        ("Copy of e1.jpg", "e1"),
        ("e1 copy/a.jpg", "e1"),
        ("j.smith", "j.smith"),
        ("10.42.png", "10.42"),
        ("Guest 2.jpg", "Guest 2"),
        ("Ana (1042).jpg", "Ana (1042)"),
        ("Pen\u0303a.jpg", "Pe\u00f1a"),
    ],
)
def test_the_id_in_a_name(folder, name, person_id):
    assert people(folder(name)) == {name: person_id}


def test_an_original_goes_before_its_copies(folder):
    found = people(folder("ana-2.jpg", "ana 2.jpg", "ana.jpg"))
    assert list(found.items()) == [("ana.jpg", "ana"), ("ana 2.jpg", "ana"), ("ana-2.jpg", "ana-2")]


def test_folders_within_a_person_s_are_theirs_unless_they_may_be_people(folder):
    root = folder("ana/2023/a.jpg", "ana/2024/May/b.jpg", "Sales/bo/a.jpg", "Sales/cy/a.jpg")
    (root / "ana/2023/all").symlink_to(root)
    (root / "ana/2023/again").symlink_to(root / "ana")
    assert people(root) == {"ana/2023/a.jpg": "ana", "ana/2024/May/b.jpg": "ana", "Sales": "Sales"}
    assert "several people" in survey([root])[0].fault
    assert len(photos_of("bo", [root / "Sales"])) == 2


def test_a_path_typed_elsewhere_finds_its_file_if_only_one_fits(folder):
    root = folder("Photos/Pen\u0303a.JPG", "Photos/Pen\u0303a.MOV", "two/a.jpg", "two/A.JPG")
    locate = locator(root)
    for typed in ("photos\\PE\u00d1A.jpg", '".\\two\\..\\Photos\\pe\u00f1a"'):
        assert locate(typed).samefile(root / "Photos/Pen\u0303a.JPG")
    assert locate("TWO/A.JPG") == root / "two/A.JPG"
    assert not locate("two/A.jpg").exists()
