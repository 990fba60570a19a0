"""Deleting data past its retention. Nothing is deleted while the host's clock is in doubt."""

import logging
import time

from common.errors import DoorpostError
from common.times import DAY_S
from doorpost.actions import erasure, learning
from doorpost.installation import SERVICE, Installation
from doorpost.stores import damaged_files, health, joint_changes
from doorpost.stores.scrubbing import scrub
from events.consumer_groups import CAPPED
from records import retention
from records.database import wiping
from records.database.backend import file_of, has_long_log
from stream.worker.status import forget_hosts

ROWS_S = 10
"""A backlog of rows is deleted in rounds of this length, each with a fresh look at the clock."""

log = logging.getLogger(__name__)


class Housekeeping:
    def __init__(self, host: Installation) -> None:
        self._host = host
        self._scrubbed_s = time.monotonic()

    def trim_streams(self) -> None:
        """Call it once the recorder has caught up."""
        host = self._host
        if losers := retention.trim_redis(host.redis, host.settings.records, self._now_ms()):
            alarm = f"The stream is at its cap, and {', '.join(losers)} lost events unread."
            log.error("%s", alarm)
            host.redis.set(CAPPED, alarm, ex=DAY_S)

    def expire(self) -> bool:
        """Deletes old rows, views and templates. Returns False if it must go on later."""
        host, settings = self._host, self._host.settings.records
        if (now_ms := self._now_ms()) is None:
            return False
        is_done = self._expire_rows(now_ms)
        forget_hosts(host.redis, now_ms / 1000)
        damaged_files.expire(host, now_ms / 1000)
        deleted = host.collected_views.expire(now_ms / 1000)
        deleted += learning.forget_lapsed(host, now_ms / 1000)
        overdue = retention.overdue(host.gallery.permits(), settings, now_ms)
        due = [p.person_id for p in map(host.gallery.person, overdue) if p and p.photo_ids]
        if due:
            erasure.retire(host, SERVICE, due)
            log.info("Retired %d people whose validity had ended.", len(due))
        # Trimmed events and expired views would otherwise stay in the embedded Redis's file.
        elif deleted or time.monotonic() - self._scrubbed_s > DAY_S:
            scrub(host)
            self._scrubbed_s = time.monotonic()
        return is_done

    def wipe(self) -> bool:
        """Wipes expired rows from SQLite's file, which also leaves an erasure few pages to write.

        Returns False if it must try again later, as when another program keeps reading.
        """
        host = self._host
        if file_of(host.database) and not health.find_damage(host, "database", thorough=False):
            try:
                with joint_changes.lock(host, "erase"):  # a backup holds it while it reads
                    wiping.wipe(host.database)
            except DoorpostError as error:
                log.warning("Expired rows are wiped later. %s", error)
                return False
        return True

    def _expire_rows(self, now_ms: int) -> bool:
        """Returns False if it has left some."""
        host, deadline_s = self._host, time.monotonic() + ROWS_S
        return not any(
            time.monotonic() > deadline_s or has_long_log(host.database)
            for _ in retention.expire_rows(host.database, host.settings.records, now_ms)
        )

    def _now_ms(self) -> int | None:
        """The time, or None while nothing may be deleted.

        That is so while the database is damaged, since its repair needs the stream's events.
        """
        host = self._host
        if health.find_damage(host, "database", thorough=False):
            return None
        with host.database.begin() as connection:
            now = retention.check_and_store_time(connection, host.clock)
        return None if now.doubt else now.likely_ms
