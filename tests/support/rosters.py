"""Importing rosters into an installation, and reading what they have stored."""

from datetime import timedelta

from common.times import today_in
from doorpost.actions.rosters import ImportOptions, import_file
from doorpost.settings import Settings
from records.roster import dated_facts


def configure(host, **values):
    given = Settings(**values)
    host.settings = host.settings.model_copy(update={key: getattr(given, key) for key in values})


def load(host, content, **options):
    """Returns the phrases of each person's changes, and all remarks as one text."""
    content = content.encode() if isinstance(content, str) else content
    changes, remarks = import_file(host, "test", content, "staff.csv", ImportOptions(**options))
    return {each.person.person_id: each.described() for each in changes}, "\n".join(remarks)


def on_days(host, person_id, subject, *days):
    with host.database.connect() as connection:
        history = dated_facts.History(dated_facts.load(connection))
    return [history.on(person_id, subject, day) for day in days]


def in_days(host, days):
    return today_in(host.settings.site(None).timezone) + timedelta(days)
