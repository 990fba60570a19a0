"""Refuses a change to the settings that would leave a camera, a rota or a person stranded."""

from collections.abc import Iterable

from common.errors import ServiceError, UsageError
from common.times import today_in
from doorpost.installation import Installation
from doorpost.settings import Settings
from doorpost.site_settings import kinds, wording
from gallery.people import DEFAULT_SITE, Person
from records.roster import dated_facts

MAX_SETTINGS = 1000
MAX_NAMED = 3


def check_change(host: Installation, name: str, before: Settings, after: Settings) -> None:
    """`after` is `before` with the one setting of that name added, changed or removed."""
    kind, own_name = kinds.split(name)
    if fault := after.console.faults.get(name):
        raise UsageError(fault)
    if len(after.console.in_effect) > MAX_SETTINGS:
        raise ServiceError(f"The console holds at most {MAX_SETTINGS} settings. Remove one first.")
    for other in sorted(after.console.faults.keys() - before.console.faults.keys()):
        needs = f"{wording.title(other)} needs {wording.title(name)}, so change that first"
        raise ServiceError(wording.sentence(needs))
    names = kinds.tables_of(after)
    if name not in names:
        _refuse_if_used(name, _users(host, kind, own_name, before, after))
    elif twin := next((n for n in names if n != name and n.casefold() == name.casefold()), None):
        raise UsageError(
            wording.sentence(f"{wording.title(twin)} exists already. Use another name")
        )
    if kind == "cameras" and name in names:
        host.require_site(after.cameras[own_name].site)
    scenes = after.all_scenes()
    in_use = [scenes[each.scene] for each in after.cameras.values() if each.scene in scenes]
    if kind in ("cameras", "scenes") and any(scene.liveness for scene in in_use):
        host.liveness_models  # noqa: B018 (missing files fail here, where someone sees it)


def _users(
    host: Installation, kind: str, own_name: str, before: Settings, after: Settings
) -> list[str]:
    """The cameras and people that would miss a removed setting."""
    cameras = after.cameras.items()

    if kind == "sites" and own_name != DEFAULT_SITE:
        there = [f"the camera {name}" for name, each in cameras if each.site == own_name]
        return there + _names(each for each in _staff(host) if own_name in each.sites)
    if kind in ("shifts", "rotas"):
        return _names(_with_lost_shift(host, before, after))
    return []


def _with_lost_shift(host: Installation, before: Settings, after: Settings) -> Iterable[Person]:
    old, new = before.rules(), after.rules()
    today = today_in(new.usual.timezone)
    with host.database.connect() as connection:
        history = dated_facts.History(dated_facts.load(connection, None, ["shift"]))
    for person in _staff(host):
        facts = history.of(person.person_id, "shift")
        days = {max(day, today) for day in dated_facts.edges(facts)}
        shifts = filter(None, {history.on(person.person_id, "shift", day) for day in days})
        if any(old.knows_shift(each) and not new.knows_shift(each) for each in shifts):
            yield person


def _staff(host: Installation) -> list[Person]:
    """Everyone who has not left."""
    today = today_in(host.settings.site(None).timezone).isoformat()
    return [each for each in host.gallery.people() if (each.permit.valid_until or today) >= today]


def _names(people: Iterable[Person]) -> list[str]:
    return sorted(person.name or person.person_id for person in people)


def _refuse_if_used(name: str, users: list[str]) -> None:
    if users:
        more = f" and {len(users) - MAX_NAMED} more" if len(users) > MAX_NAMED else ""
        used = f"{wording.title(name)} is still used by {', '.join(users[:MAX_NAMED])}{more}"
        raise ServiceError(wording.sentence(f"{used}. Give them another one first"))
