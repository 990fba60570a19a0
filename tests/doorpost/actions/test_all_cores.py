"""Enrolling and swapping with a pool of processes, against doing so without."""

import os
import shutil
import signal
import subprocess
from dataclasses import replace

import psutil
import pytest
from PIL import Image

from doorpost.actions import enrolment, models
from doorpost.demo.footage import orl_photo
from engine.errors import PhotoError
from engine.photos import pool
from engine.photos.formats import MAX_POOL_PIXELS
from gallery.enrolment import portraits
from gallery.enrolment.enroller import EnrolOptions
from gallery.people import Person
from gallery.photos import StoredPhoto


@pytest.fixture
def use_cores(monkeypatch):
    monkeypatch.setattr(pool, "MIN_PHOTOS_EACH", 1)
    return lambda count: monkeypatch.setattr(pool, "cores", lambda: count)


def calls_of(monkeypatch, owner, name):
    """Counts those in this process alone."""
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(1) or real(*args))
    return calls


def add(site, folder, **options):
    found = enrolment.find_photos(site, [folder], None, None)
    return list(enrolment.add_found_photos(site, "kim", found, EnrolOptions(**options)))


def templates(site):
    return dict(site.gallery.scan_templates(site.gallery.head().active, "default"))


@pytest.mark.long
def test_two_cores_enrol_and_swap_exactly_as_one_does(
    site, engine, tmp_path, use_cores, monkeypatch
):
    (folder := tmp_path / "photos").mkdir()
    for subject in range(1, 11):
        shutil.copy(orl_photo(subject, 1), folder / f"s{subject}.pgm")
    shutil.copy(orl_photo(2, 3), folder / "s2 (1).pgm")
    shutil.copy(orl_photo(10, 1), folder / "twin.pgm")
    Image.open(orl_photo(11, 1)).save(folder / "scanned.pdf")
    Image.new("1", (MAX_POOL_PIXELS // 100 + 1, 100)).save(folder / "huge.png")
    (folder / "text.jpg").write_text("no photo")
    (folder / "empty").mkdir()
    use_cores(1)
    outcomes, stored = add(site, folder), templates(site)
    assert sum(each.status == "refused" for each in outcomes) == 4
    for person_id in stored:
        site.gallery.erase(person_id)

    use_cores(2)
    decoded = calls_of(monkeypatch, portraits, "_subject")
    embedded = calls_of(monkeypatch, StoredPhoto, "aligned_bgr")
    assert add(site, folder, dry_run=True) == outcomes
    assert (add(site, folder), templates(site)) == (outcomes, stored)
    assert (len(decoded), embedded) == (2, [])  # only the huge one, once in each run

    manifest = engine.pack.manifest.model_copy(update={"name": "other"})
    other = replace(engine, pack=replace(engine.pack, manifest=manifest))
    own = calls_of(monkeypatch, type(engine.embedder), "template")
    models.swap_to(site, "kim", other, force=False)
    assert (site.gallery.head().active.pack, templates(site), own) == ("other", stored, [])


def test_no_face_is_looked_at_that_is_stored_already_or_may_not_be(site, tmp_path, monkeypatch):
    (folder := tmp_path / "photos").mkdir()
    shutil.copy(orl_photo(1, 1), folder / "ana.pgm")
    add(site, folder)
    decoded = calls_of(monkeypatch, portraits, "_subject")
    assert [each.status for each in add(site, folder)] == ["unchanged"]
    site.gallery.update("bo", lambda _: Person("bo"), create=True)
    shutil.copy(orl_photo(2, 1), folder / "bo.pgm")
    site.settings = site.settings.model_copy(update={"require_consent": True})
    assert "requires consent" in add(site, folder)[1].reason
    assert decoded == []


def test_a_file_that_changes_meanwhile_is_not_stored_under_its_old_id(engine, tmp_path):
    portrait = portraits.Portrait(shutil.copy(orl_photo(1, 1), tmp_path / "ana.pgm"))
    assert portrait.photo_id
    shutil.copy(orl_photo(2, 1), tmp_path / "ana.pgm")
    with pytest.raises(PhotoError, match="changed while"):
        portrait.face(engine)


@pytest.mark.long
@pytest.mark.skipif(pool.cores() < 2, reason="needs two cores")
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_enrolment_that_is_stopped_leaves_no_process_and_no_noise(host, orl, number, status):
    command = [*host.program, "enroll", orl]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    env = host.env | {"PYTHONUNBUFFERED": "1"}
    # A shell's background job ignores SIGINT, and so would its children.
    command = ["env", "--default-signal=INT", *command]
    with subprocess.Popen(command, env=env, cwd=host.folder, process_group=0, **pipes) as run:
        assert run.stdout.readline().startswith("enrolled")
        children = psutil.Process(run.pid).children()
        children = [each for each in children if "process_pool" in each.cmdline()[-1]]
        assert len(children) >= 2
        os.killpg(run.pid, number)
        _, errors = run.communicate()  # the children hold this pipe, so they have ended too
    assert run.returncode == status
    assert all(line.startswith("Enrolling") for line in errors.splitlines())
