import re
from importlib.resources import files

import pytest

from engine.errors import PhotoError
from engine.photos import file_names
from engine.photos.folders import (
    find_photos,
    labelled_photos,
    locator,
    photos_of,
    without_system_files,
)
from engine.photos.reading import photo_bytes


@pytest.fixture
def folder(tmp_path):
    def holding(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return tmp_path

    return holding


def people(folder):
    return {str(each.path.relative_to(folder)): each.label for each in find_photos([folder])}


def test_companion_and_system_files_are_skipped(folder):
    photos = {"ana/IMG_0412.HEIC": "ana", "ana/IMG_E0412.JPG": "ana", "bo.jpg": "bo"}
    beside = [
        *("ana/IMG_0412.MOV", "ana/IMG_0412.AAE", "ana/IMG_O0412.AAE", "ana/IMG_0412.DNG"),
        *("ana/IMG_0500.MP4", "ana/@eaDir/IMG_0412.HEIC/THUMB.jpg", "ana/Icon\r", "ana.xmp"),
        *("BO.mov", "bo.CR3", "bo.jpg.supplemental-metadata.json", "bo.jpg:Zone.Identifier"),
        *("__MACOSX/ana/._IMG_0412.HEIC", "._bo.jpg", ".bo.MOV.icloud", "$RECYCLE.BIN/x.jpg"),
    ]
    root = folder(*photos, *beside)
    assert people(root) == photos
    by_shell = photos_of(
        "bo", without_system_files([p for p in root.iterdir() if "ana" not in p.name])
    )
    assert [each.path.name for each in by_shell] == ["bo.jpg"]


def test_a_person_without_a_usable_photo_is_still_reported(folder):
    root = folder("ana/IMG_1.MOV", "bo/.DS_Store", "cy.mov", "di.dng", "di.xmp", ".ed.jpg.icloud")
    (root / "fay.jpg").symlink_to("gone.jpg")
    found = {each.label: each for each in find_photos([root])}
    assert list(found) == ["ana", "bo", "cy", "di", "ed", "fay"]
    assert found["ana"].fault == found["bo"].fault == "the folder holds no photo"
    assert found["di"].path.name == "di.dng"
    for person_id, reason in (("ed", "iCloud"), ("fay", "link")):
        with pytest.raises(PhotoError, match=reason):
            photo_bytes(found[person_id].path)


@pytest.mark.parametrize(
    ("photo", "other"),
    [
        ("john.jpg", "john.smith.dng"),
        ("john.jpg", "john.smith.mov"),
        ("john/a.jpg", "john.dng"),
        ("john.cr2", "john.dng"),
        ("m.raf.jpg", "m.raf"),
    ],
)
def test_a_file_is_skipped_only_beside_a_photo_of_the_same_name(folder, photo, other):
    assert set(people(folder(photo, other))) == {photo, other}


def test_the_console_skips_the_same_companions():
    script = (files("doorpost.web") / "console/pages/people/photos.js").read_text("utf-8")
    [endings] = re.findall(r"const COMPANION =\s+/\\\.\((.+)\)\$/i;", script)
    assert {f".{each}" for each in endings.split("|")} == set(file_names.COMPANION)


@pytest.mark.parametrize(
    ("name", "person_id"),
    [
        ("Nagy_Edit.jpg", "Nagy_Edit"),
        ("m.raf.jpg", "m.raf"),
        ("j.smith", "j.smith"),
        ("10.42.png", "10.42"),
        ("Guest 2.jpg", "Guest 2"),
        ("Ana (1042).jpg", "Ana (1042)"),
        ("Pen\u0303a.jpg", "Pe\u00f1a"),
        ("ana.pvt/IMG_1.HEIC", "ana"),
        ("ana/IMG_1.pvt/IMG_1.HEIC", "ana"),
    ],
)
def test_the_id_in_a_name(folder, name, person_id):
    root = folder(name)
    assert list(labelled_photos(root)) == [(root / name, person_id)]


def test_calibration_and_training_merge_nobody(folder):
    root = folder("X.jpg", "X (1).jpg", "X (2)/a.jpg", "Stores/2001/a.jpg", "Stores/2001/b.jpg")
    labels = {str(path.relative_to(root)): label for path, label in labelled_photos(root)}
    assert labels == {
        "X.jpg": "X",
        "X (1).jpg": "X (1)",
        "X (2)/a.jpg": "X (2)",
        "Stores/2001": "Stores",
    }


def test_links_that_lead_back_are_not_followed(folder):
    root = folder("ana/2023/a.jpg", "ana/2024/May/b.jpg", "bo/a.jpg")
    (root / "ana/2023/all").symlink_to(root)
    (root / "ana/2023/again").symlink_to(root / "ana")
    found = photos_of("ana", [root / "ana"])
    assert [(each.path.name, each.inner.name) for each in found] == [
        ("a.jpg", "2023"),
        ("b.jpg", "2024"),
    ]


def test_a_path_typed_elsewhere_finds_its_file_if_only_one_fits(folder):
    root = folder("Photos/Pen\u0303a.JPG", "Photos/Pen\u0303a.MOV", "two/a.jpg", "two/A.JPG")
    locate = locator(root)
    for typed in ("photos\\PE\u00d1A.jpg", '".\\two\\..\\Photos\\pe\u00f1a"'):
        assert locate(typed).samefile(root / "Photos/Pen\u0303a.JPG")
    assert locate("TWO/A.JPG") == root / "two/A.JPG"
    assert not locate("two/A.jpg").exists()
