"""A backup that is written while a worker publishes."""

from contextlib import closing
from itertools import groupby

from doorpost.actions import backups, restoring
from events.publishing.outbox import Outbox
from events.publishing.publisher import OutboxSender
from records.backup import archive
from records.database import tables
from tests.support.passages import passage
from tests.support.records import column


def test_events_that_come_during_a_backup_are_recorded_once_after_its_restore(
    site, redis, tmp_path, monkeypatch
):
    sent, sender, copy_keys = [], OutboxSender(redis, site.clock), archive._redis_lines

    def publish():
        sent.append(passage(f"person{len(sent)}", 0, 1))
        outbox.add(sent[-1:])
        sender.drain(outbox)

    def publishing_between(redis):
        for _key, lines in groupby(copy_keys(redis), lambda line: line[archive.key_index(line)]):
            yield from lines
            publish()

    monkeypatch.setattr(archive, "_redis_lines", publishing_between)
    with closing(Outbox.claim(tmp_path / "a worker")) as outbox:
        publish()
        backups.back_up(site, "test", tmp_path / "a.zip")
        restoring.restore(site, "test", tmp_path / "a.zip", replace=True)
        sender.drain(outbox)
    site.recorder().catch_up()
    assert len(sent) > 3
    assert column(site.database, tables.events.c.person_id) == sorted(m.person_id for m in sent)
