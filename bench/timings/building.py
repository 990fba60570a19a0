"""A site to time: a year of records, its people's leave, and the files that the steps hand in."""

import json
import random
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from sqlalchemy import select

from bench import history
from bench.history import Member
from bench.workforce import DEPARTMENTS, ZONE
from common.months import days_of, month_before, month_of
from common.times import DAY_MS, now_ms, today_in
from doorpost.actions import accounts
from doorpost.actions.stored_backups import NAME as BACKUP_NAME
from doorpost.installation import Installation
from engine.packs.store import DEFAULT_PACK, write_pack
from engine.photos.folders import labelled_photos
from engine.photos.reading import central_view, read_photo
from events.schema import STREAM
from gallery.collected_views import CollectionSettings
from records.accounts import Account
from records.database import tables
from records.roster import dated_facts
from records.roster.dated_facts import DatedFact
from records.roster.leave import Leave

DAYS_BETWEEN_LEAVE = 45
SPOOF_ID = "00000000-0000-4000-8000-000000000000"
FIRST_NAMES = "Ada Björn Chloé Dmitri Eun-ji Fatima Gül Hugo Inès José Kwame Łucja Mei Noah Olu"
LAST_NAMES = "Adeyemi Brown Çelik Dubois Ekström García Müller Nguyễn O'Neil Patel Rossi Wójcik 王"


def build(folder: Path, people: int, days: int, seed: int) -> None:
    """Leaves a folder that is only ever copied, so that it can serve many runs."""
    if (done := folder / "built").exists():
        return
    with history.installation(folder, people, days, seed=seed) as host:
        rng, members = random.Random(seed), history.staff(people, seed)
        with host.database.begin() as connection:
            dated_facts.add(connection, _leave(members, days, rng))
        rows = (f"{m.person_id},{_name(rng)},{m.department},{m.shift},{m.site}\n" for m in members)
        (folder / "roster.csv").write_text("id,name,department,shift,sites\n" + "".join(rows))
        _fill_stream(host)
        _write_second_pack(host, folder / "second")
        host.engine()  # the first load of a pack prepares it
    done.touch()


def _name(rng: random.Random) -> str:
    return f"{rng.choice(FIRST_NAMES.split())} {rng.choice(LAST_NAMES.split())}"


def _leave(members: list[Member], days: int, rng: random.Random) -> Iterator[DatedFact]:
    today, detail = today_in(ZONE), Leave(type="vacation", paid=True).model_dump_json()
    for member in members:
        for ago in range(rng.randrange(DAYS_BETWEEN_LEAVE), days, DAYS_BETWEEN_LEAVE):
            last = today - timedelta(ago)
            first = last - timedelta(rng.randrange(5))
            yield DatedFact(member.person_id, "leave", "vacation", first, last, detail=detail)


def _fill_stream(host: Installation) -> None:
    """With the events that it would still hold, and a spoof to accept."""
    since_ms = now_ms() - round(host.settings.records.stream_days * DAY_MS)
    columns = tables.events.c
    query = select(columns.type, columns.json).where(columns.time_ms > since_ms)
    with host.database.connect() as connection:
        rows = [*map(tuple, connection.execute(query.order_by(columns.time_ms)))]
    passage = next(json.loads(text) for kind, text in rows if kind == "recognized")
    spoof = passage | {"id": SPOOF_ID, "type": "spoof", "liveness": "spoof"}
    with host.redis.pipeline() as pipe:
        for kind, text in (*rows, ("spoof", json.dumps(spoof))):
            pipe.xadd(STREAM, {"type": kind, "json": text})
        pipe.execute()
    host.recorder().catch_up()


def _write_second_pack(host: Installation, folder: Path) -> None:
    """The default pack under another name, which to a swap is another model."""
    pack = host.pack_store.open(DEFAULT_PACK)
    manifest = pack.manifest.model_copy(update={"name": folder.name})
    files = {manifest.detector.file: pack.detector_path, manifest.embedder.file: pack.embedder_path}
    write_pack(folder, manifest, files)


def known_values(host: Installation, data: Path, days: int) -> dict[str, str]:
    """What the steps refer to by name. It adds the accounts and the view that they need."""
    today = today_in(ZONE)
    month = month_before(month_of(today))
    first, last = days_of(month)
    photos = [path for path, _ in labelled_photos(data / "lobby/people")]
    limited = Account("limited", "key", "operator", (DEPARTMENTS[0],))
    values = {
        "data": data,
        "person": "e0007",
        "department": DEPARTMENTS[0],
        "today": today,
        "tomorrow": today + timedelta(1),
        "month": month,
        "first": first,
        "last": last,
        "year_ago": today - timedelta(min(days, 365) - 1),
        "backup": today.strftime(BACKUP_NAME),
        "key": accounts.add_account(host, "bench", Account("bench", "key", "admin")),
        "limited_key": accounts.add_account(host, "bench", limited),
        "ticket": accounts.add_account(host, "bench", Account("browser", "user", "admin")),
        "photo": photos[0],
        "other_photo": photos[1],
        "spoof": SPOOF_ID,
        "view": _collect_view(host, "viewed", photos[2]),
    }
    return {name: str(value) for name, value in values.items()}


def _collect_view(host: Installation, person_id: str, photo: Path) -> str:
    host.gallery.update(person_id, lambda person: person, create=True)
    view = central_view(host.engine().detector, read_photo(photo))
    host.collected_views.allow(person_id)
    host.collected_views.add(person_id, "door", [view], CollectionSettings())
    return host.collected_views.views(person_id)[0].photo.photo_id
