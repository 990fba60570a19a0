"""A backup that is written while a worker publishes."""

from contextlib import closing

from doorpost.actions import backups, restoring
from events.publishing.outbox import Outbox
from events.publishing.publisher import OutboxSender
from records.database import tables
from tests.support.passages import passage
from tests.support.records import column


def test_events_that_come_during_a_backup_are_recorded_once_after_its_restore(
    site, redis, tmp_path, monkeypatch
):
    sent, sender, type_of = [], OutboxSender(redis, site.clock), redis.type

    def publish():
        sent.append(passage(f"person{len(sent)}", 0, 1))
        outbox.add(sent[-1:])
        sender.drain(outbox)

    def publish_before_each_key(key):
        publish()
        return type_of(key)

    with closing(Outbox.claim(tmp_path / "a worker")) as outbox:
        publish()
        with monkeypatch.context() as patch:
            patch.setattr(site.redis, "type", publish_before_each_key)
            backups.back_up(site, "test", tmp_path / "a.zip")
        restoring.restore(site, "test", tmp_path / "a.zip", replace=True)
        sender.drain(outbox)
    site.recorder().catch_up()
    assert len(sent) > 3
    assert column(site.database, tables.events.c.person_id) == sorted(m.person_id for m in sent)
