"""Changes to several stores, cut short before each of their writes."""

import itertools
import resource
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import psutil
import pytest
from pydantic import SecretStr

from doorpost.actions import backups, erasure, models, restoring, unfinished
from doorpost.actions.enrolment import make_enroller
from doorpost.actions.rosters import ImportOptions, import_file
from doorpost.demo.footage import orl_photo
from doorpost.installation import Installation
from doorpost.settings import Settings
from doorpost.stores import erased_ids, joint_changes
from events.history import EventReader
from events.publishing.outbox import Outbox
from gallery.enrolment.enroller import EnrolOptions
from records import erased_people
from records.database import tables
from tests.support.cuts import cuts
from tests.support.packs import derived_pack
from tests.support.passages import passage
from tests.support.records import column, hint, passed
from tests.support.waiting import wait_until


@pytest.fixture
def inside(doorpost, models_dir):
    """With the embedded Redis, whose files an erasure must clear."""
    own = {"data_dir": doorpost.data_dir, "models_dir": models_dir}
    with Installation(Settings().model_copy(update=own)).opened() as opened:
        yield opened


@pytest.fixture
def add(inside):
    enroller = make_enroller(inside, EnrolOptions(allow_lookalike=True))

    def add(person_id):
        assert enroller.enrol(orl_photo(2, 1), person_id).status == "enrolled"
        passed(inside.redis, person_id, datetime.now(UTC))
        inside.recorder().catch_up()
        return person_id

    return add


def finish_all(host):
    """As the service does."""
    for kind in unfinished.abandoned(host, ask_database=True):
        unfinished.finish(host, kind)
    assert unfinished.abandoned(host, ask_database=True) == []


def traces(host, word):
    """Read by another process: closing a file here would drop SQLite's locks on it."""
    command = ["grep", "-rlF", "--devices=skip", word, host.settings.data_dir]
    return psutil.Popen(command, stdout=-1, text=True).communicate()[0].split()


def state(host):
    in_stream = sorted(event["person_id"] for _, event in EventReader(host.redis))
    in_sql = column(host.database, tables.events.c.person_id)
    return sorted(host.gallery.person_ids()), in_sql, in_stream


def test_an_erasure_has_not_begun_or_is_reported_and_finished(inside, add):
    add("stays")
    ids = (f"leaver-{number:03}" for number in itertools.count())
    attempts = cuts(lambda: add(next(ids)), lambda who: erasure.erase(inside, "test", who))
    for begun, who in enumerate(attempts, 1):
        if erased_ids.erased_among(inside, [who]):
            assert unfinished.abandoned(inside) == ["erase"]
            finish_all(inside)
        else:
            assert all(who in part for part in state(inside))
            erasure.erase(inside, "test", who)
        assert (state(inside), traces(inside, who)) == ((["stays"],) * 3, [])
        assert column(inside.database, tables.audit.c.action).count("erased a person") == begun


def test_an_erasure_that_is_cut_short_loses_no_unknown_and_leaves_no_hint(inside):
    ids, unknowns = (f"leaver-{number:03}" for number in itertools.count()), []

    def prepare():
        import_file(inside, "test", f"id\n{(who := next(ids))}".encode(), "", ImportOptions())
        for is_recorded in (True, False):
            unknowns.append(passed(inside.redis, None, datetime.now(UTC), nearest=hint(who))["id"])
            if is_recorded:
                inside.recorder().catch_up()
        with closing(Outbox.claim(inside.outbox_dir)) as outbox:
            outbox.add([passage(None, 0, 1, nearest=hint(who))])
        return who

    for who in cuts(prepare, lambda who: erasure.erase(inside, "test", who), every=2):
        if not erased_ids.erased_among(inside, [who]):
            erasure.erase(inside, "test", who)
        finish_all(inside)
        assert traces(inside, who) == []
        assert column(inside.database, tables.events.c.id) == sorted(unknowns)


def test_a_retirement_leaves_no_face_on_the_disk_unreported(inside, add):
    ids = (f"p{number}" for number in itertools.count())
    for who in cuts(lambda: add(next(ids)), lambda who: erasure.retire(inside, "test", [who])):
        finish_all(inside)
        assert inside.gallery.require(who).photo_ids or not traces(inside, f"photos:{who}")


@pytest.mark.parametrize("stores", [{"redis", "database"}, {"redis"}], ids=["both", "redis"])
def test_a_restore_takes_effect_whole_or_not_at_all(inside, add, tmp_path, stores):
    add("kept"), add("leaver-0042")
    backups.back_up(inside, "test", archive := tmp_path / "a.zip")
    erasure.erase(inside, "test", "leaver-0042")
    ids, outcomes = (f"later-{number}" for number in itertools.count()), set()

    def prepare():
        add(next(ids))
        return state(inside)

    def restore(_):
        restoring.restore(inside, "test", archive, replace=True, stores=stores)

    for before in cuts(prepare, restore, every=5):
        unfinished.prepare_stores(inside)
        whole = ["kept"], ["kept"] if "database" in stores else before[1], ["kept"]
        assert state(inside) in (before, whole)
        assert (joint_changes.flags(inside), traces(inside, "leaver-0042")) == (set(), [])
        outcomes.add(state(inside) == whole)
    assert outcomes == {False, True}


def test_an_import_takes_effect_whole_or_not_at_all(site, database_url):
    host = replace(
        site, settings=site.settings.model_copy(update={"database_url": SecretStr(database_url)})
    )
    names, outcomes = (f"Name {number}" for number in itertools.count()), set()

    def load(name):
        rows = "".join(f"{who},{name},{name}\n" for who in ("ana", "bo", "cy"))
        import_file(
            host, "test", f"id,name,department\n{rows}".encode(), "staff.csv", ImportOptions()
        )

    for name in cuts(lambda: next(names), load):
        finish_all(host)
        in_gallery = [person.name for person in host.gallery.people()].count(name)
        assert in_gallery == column(host.database, tables.terms.c.value).count(name)
        outcomes.add(in_gallery)
    assert outcomes == {0, 3}


def test_every_command_reports_what_was_cut_short_and_the_service_finishes_it(
    doorpost, inside, add, engine, tmp_path
):
    add("stays")
    new = inside.engine(str(derived_pack(engine, tmp_path / "twin", np.eye(128))))
    inside.swap.begin(engine, new)
    ids = (f"leaver-{number:03}" for number in itertools.count())
    attempts = cuts(lambda: add(next(ids)), lambda who: erasure.erase(inside, "test", who), 12)
    who = next(who for who in attempts if not inside.gallery.person(who))
    assert traces(inside, who)

    for told in (doorpost.alarms(), doorpost("models", "list").stderr):
        assert "An erasure was cut short" in told
        assert "A swap of the model was cut short" in told
    assert "cut short" in doorpost("doctor", status=1).stdout
    with doorpost.running("serve"):
        wait_until(
            lambda: inside.gallery.head().active.pack == "twin" and not joint_changes.flags(inside)
        )
    assert (traces(inside, who), models.lagging_workers(inside, new.model_id)) == ([], [])


def test_an_erasure_that_only_its_tombstone_tells_of_is_finished(doorpost, inside, add):
    add("stays"), add("leaver-0042")
    with inside.database.begin() as connection:
        tombstone = erased_ids.all_tombstones(inside).new(
            "leaver-0042", inside.clock.now().likely_ms
        )
        erased_people.sync_tombstones(connection, inside.redis, [tombstone])
    with doorpost.running("serve"):
        wait_until(lambda: state(inside) == (["stays"],) * 3 and not joint_changes.flags(inside))
    assert traces(inside, "leaver-0042") == []


def test_no_receipt_while_redis_cannot_rewrite_its_files(doorpost, inside, add):
    for who in ("a", "b", "c", "leaver-0042"):
        add(who)
    erasure.retire(inside, "test", ["a"])  # after which new writes go to a small file
    server, unlimited = psutil.Process(inside.redis.info()["process_id"]), resource.RLIM_INFINITY
    server.rlimit(resource.RLIMIT_FSIZE, (10_000, unlimited))
    failed = doorpost("people", "erase", "leaver-0042", "--yes", status=1)
    assert ("still on the disk" in failed.stderr, failed.stdout) == (True, "")
    assert "An erasure was cut short" in doorpost.alarms()
    server.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
    doorpost("people", "erase", "leaver-0042", "--yes")
    assert (traces(inside, "leaver-0042"), joint_changes.flags(inside)) == ([], set())
