"""The fields of a roster that the gallery holds, and what a row's cells do to a person."""

from dataclasses import replace

from gallery.people import Person

Row = dict[str, str]
PERMIT_DATES = ("consent_date", "valid_from", "valid_until")
NEVER_CLEARED = ("name", "sites")
FIELDS = (*NEVER_CLEARED, "groups", *PERMIT_DATES)


def stated(row: Row) -> Row:
    """The cells that set a field of the gallery. An empty one clears it, except name and sites."""
    return {
        key: row[key] for key in FIELDS if key in row and (row[key] or key not in NEVER_CLEARED)
    }


def cells_of(person: Person) -> Row:
    """The person as a row would give them."""
    permit = person.permit
    lists = {"sites": "\n".join(person.sites), "groups": "\n".join(permit.groups)}
    dates = {key: getattr(permit, key) or "" for key in PERMIT_DATES}
    return {"name": person.name or "", **lists, **dates}


def applied(person: Person, row: Row, now_ms: int, deletes_face: bool = False) -> Person:
    """The person as the row changes them. A missing column changes nothing."""
    dates = {key: row[key] or None for key in PERMIT_DATES if key in row}
    permit = replace(person.permit, **dates)  # type: ignore[arg-type]
    if "groups" in row:
        permit = replace(permit, groups=tuple(row["groups"].splitlines()))
    if permit.valid_until != person.permit.valid_until:
        permit = replace(permit, limited_s=now_ms / 1000 if permit.valid_until else None)
    sites = tuple(row.get("sites", "").splitlines()) or person.sites
    after = replace(person, name=row.get("name") or person.name, sites=sites, permit=permit)
    return after.with_photos(()) if deletes_face else after
