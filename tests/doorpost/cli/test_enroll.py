import shutil
from pathlib import Path

from PIL import Image

from doorpost.demo.footage import orl_photo


def outcomes(rows):
    return [(row["person_id"], row["status"]) for row in rows if "photo" in row]


def test_a_live_photo_enrols_and_a_file_that_is_no_photo_does_not(doorpost, tmp_path):
    (ana := tmp_path / "photos" / "ana").mkdir(parents=True)
    Image.open(orl_photo(1, 1)).rotate(180).save(ana / "IMG_0412.JPG", quality=95)
    for name in ("IMG_0412.MOV", "IMG_0412.AAE"):
        (ana / name).write_text("not a photo")
    assert outcomes(doorpost.json("enroll", ana.parent, "--json")) == [("ana", "enrolled")]

    (ana / "IMG_0413.JPG").write_text("not a photo")
    (ana.parent / "bo").mkdir()
    rows = doorpost.json("enroll", ana.parent, "--json", status=1)
    assert outcomes(rows) == [("ana", "unchanged"), ("ana", "refused"), ("bo", "refused")]


def test_a_copy_s_name_makes_a_new_person_only_for_a_new_face(doorpost, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for name, subject, number in (("ana", 2, 1), ("ana (1)", 2, 3), ("ana (2)", 10, 1)):
        shutil.copy(orl_photo(subject, number), photos / f"{name}.pgm")
    for status in ("enrolled", "unchanged"):
        rows = doorpost.json("enroll", photos, "--json")
        assert {row["status"] for row in rows} == {status}
        ids = {Path(row["photo"]).stem: row["person_id"] for row in rows}
        assert ids == {"ana": "ana", "ana (1)": "ana", "ana (2)": "ana (2)"}


def test_the_roster_stands_above_the_names_of_files(doorpost, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for subject, name in enumerate(("IMG_0001.PGM", "Pen\u0303a.pgm", "E3.pgm", "IMG_0002.pgm"), 1):
        shutil.copy(orl_photo(subject, 1), photos / name)
    roster = photos / "staff.csv"
    roster.write_text("id,photo\ne1,..\\Photos\\img_0001.pgm\ne2,pe\u00f1a.pgm\ne3,\n", "utf-8")
    rows = doorpost.json("enroll", "--roster", roster, photos, "--json", status=1)
    enrolled = [(person_id, "enrolled") for person_id in ("e1", "e2", "e3")]
    assert outcomes(rows) == [*enrolled, ("IMG_0002", "refused")]


def test_a_lookalike_is_judged_by_the_laxest_scene_that_a_camera_uses(host):
    lax = "[scenes.lax]\nfalse_match_rate = 0.1\nmin_gallery = 1\n"
    alike = ("enroll", orl_photo(21, 1), "--person", "bo", "--dry-run")
    host("enroll", orl_photo(5, 1), "--person", "ana")
    host.configure(lax)
    host(*alike)
    host.configure(lax + '[cameras.side]\nurl = "rtsp://camera.example/1"\nscene = "lax"')
    assert "already enrolled as ana" in host(*alike, status=1).stdout
