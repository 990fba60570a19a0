import shutil

import pytest

from doorpost.demo.footage import orl_photo
from gallery.enrolment.enroller import Enroller, EnrolOptions
from gallery.enrolment.photo_owners import (
    IN_A_GROUP,
    LISTED_TWICE,
    NAMELESS,
    NOT_THEIR_FOLDER,
    KnownPeople,
    RosterPhotos,
    confirm_owner,
    find_owners,
)
from tests.support.packs import DEFAULT_THRESHOLD

ANA, ANA_AGAIN, BO, CY = (2, 1), (2, 3), (10, 1), (3, 1)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "photos"


@pytest.fixture
def enrol(root, store, engine):
    """Lays out the files, and returns for each its id, or else why it was refused."""

    def run(files, roster=None, person_id=None, erased=(), **options):
        for name, photo in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(orl_photo(*photo), root / name)
        enroller = Enroller(store, lambda _: engine, DEFAULT_THRESHOLD, EnrolOptions(**options))
        listed = roster and RosterPhotos(root / "staff.csv", roster)
        known = KnownPeople(store.person_ids(), listed, set(erased).intersection)
        results = {}
        for each in find_owners([root], known, person_id):
            owned = confirm_owner(each, enroller.likeness)
            reason = owned.fault or enroller.enrol(owned.path, owned.person_id).reason
            results[str(owned.path).removeprefix(f"{root}/")] = reason or owned.person_id
        return results

    return run


@pytest.mark.parametrize("roster", [None, {"ana": [], "2001": [], "2002": []}])
@pytest.mark.parametrize(
    "files",
    [
        {"HR/photos/a.jpg": ANA, "HR/photos/b.jpg": BO},
        {"Sales/ana/1.jpg": ANA},
        {"Stores/2001/a.jpg": ANA, "Stores/2002/a.jpg": BO},
    ],
)
def test_a_department_gets_no_face_from_the_folders_within_it(enrol, store, files, roster):
    results = enrol(files, roster, allow_mismatch=True)
    assert list(results) == list(files)
    assert all("--person" in reason for reason in results.values())
    assert store.people() == []


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_inner_folder_counts_where_the_face_is_the_person_s(enrol, dry_run):
    files = {"ana/2024/a.jpg": ANA_AGAIN, "ana/bo/a.jpg": BO, "ana/z.jpg": ANA}
    results = enrol(files, dry_run=dry_run, allow_mismatch=True)
    assert results["ana/z.jpg"] == results["ana/2024/a.jpg"] == "ana"
    assert "folder within ana" in results["ana/bo/a.jpg"]


def test_inner_folders_count_for_a_person_who_is_named(enrol):
    files = {"badge/a.jpg": ANA, "passport/old/a.jpg": ANA_AGAIN}
    assert enrol(files, person_id="ana") == dict.fromkeys(files, "ana")


def test_people_of_the_roster_are_not_taken_for_their_department(enrol):
    assert enrol({"Sales/ana.jpg": ANA}, {"ana": []}) == {"Sales/ana.jpg": IN_A_GROUP}


@pytest.mark.parametrize("cell", ["all\\", ".", "..", "/"])
def test_a_roster_cannot_give_someone_a_shared_folder(enrol, cell):
    results = enrol({"all/a.jpg": ANA}, {"new": [cell], "ana": ["all/a.jpg"]})
    assert sorted(results.values()) == ["ana", NOT_THEIR_FOLDER]


def test_a_roster_may_name_a_person_s_own_folder(enrol):
    files = {"all/E1/a.jpg": ANA, "all/E1/bo/a.jpg": BO}
    results = enrol(files, {"e1": ["all\\E1\\"]}, allow_mismatch=True)
    assert results["all/E1/a.jpg"] == "e1"
    assert "folder within e1" in results["all/E1/bo/a.jpg"]


def test_a_photo_in_two_people_s_rows_goes_to_neither(enrol, store):
    assert enrol({"a.jpg": ANA}, {"e1": ["a.jpg"], "e2": ["A"]}) == {"a.jpg": LISTED_TWICE}
    assert store.people() == []


@pytest.mark.parametrize(
    "name",
    [
        *("e1.jpg.jpg", "e1.HEIC.JPG", "e1 (1).jpg", "e1 - Copy (2).jpg", "e1 copy 2.jpg"),
        *("Copy of e1.jpg", "e1 copy/a.jpg", "e1 2.jpg", "e1_Edit.jpg"),
    ],
)
def test_a_copy_with_the_person_s_face_is_theirs(enrol, name):
    assert enrol({name: ANA_AGAIN, "e1.jpg": ANA}) == {"e1.jpg": "e1", name: "e1"}


def test_an_id_that_only_looks_like_a_copy_stays_as_spelt(enrol):
    people = {"Nagy_Edit": (1, 1), "m.raf": (4, 1), "Wei (1)": CY, "Wei (2)": (5, 1)}
    people |= {"lee": ANA, "lee 2": BO}
    files = {f"{person_id}.jpg": photo for person_id, photo in people.items()}
    for _ in range(2):
        assert enrol(files) == {f"{person_id}.jpg": person_id for person_id in people}


def test_ana_is_enrolled_before_ana_2_whatever_the_order_of_files(enrol):
    results = enrol({"ana-2.jpg": ANA_AGAIN, "ana.jpg": ANA})
    assert results["ana.jpg"] == "ana"
    assert "already enrolled as ana" in results["ana-2.jpg"]


@pytest.mark.parametrize(
    ("beside", "options"),
    [
        ({}, {"roster": {"ana": []}}),
        ({}, {"erased": ["ana"]}),
        ({"ana.jpg": ANA}, {"allow_lookalike": True}),
    ],
)
def test_a_copy_whose_face_decides_nothing_is_refused(enrol, beside, options):
    results = enrol({"ana (1).jpg": ANA_AGAIN, **beside}, **options)
    assert "second photo of ana" in results["ana (1).jpg"]


def test_a_known_id_overrides_what_its_name_suggests(enrol):
    files = {"image.jpg": CY, "ana.jpg": ANA, "ana (2).jpg": ANA_AGAIN, "Scan 3.jpg": BO}
    results = enrol(files, {"image": [], "ana (2)": []}, allow_lookalike=True)
    ids = {f"{person_id}.jpg": person_id for person_id in ("image", "ana", "ana (2)")}
    assert results == {**ids, "Scan 3.jpg": NAMELESS}
