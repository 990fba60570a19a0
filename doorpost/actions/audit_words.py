"""An audit entry in its reader's words.

Most entries are written as they are read. The tables here cover those that hold a program's terms,
whichever release wrote them.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Literal

from doorpost.actions.person_words import LABELS
from doorpost.site_settings import wording

Topic = Literal["exports", "models", "settings", "access", "people", "attendance", "system"]
TOPICS: dict[Topic, str] = {
    "exports": "exported|downloaded|followed|preview",
    "models": "pack|swap|model|rolled|calibration|threshold|template",
    "settings": "setting|rule|camera|walk test",
    "access": "sign|password|user|key|account",
    "people": "person|photo|roster|face|agreement|change that",
    "attendance": "correction|reviewed|punch|leave|holiday|shift|month|scan",
}
"""An action belongs to the first topic of whose words it has one, and else to `system`."""

ACTIONS = {
    "added a pack": "Added a recognition model",
    "removed a pack": "Removed a recognition model",
    "began a swap": "Began to change the recognition model",
    "swapped the model": "Changed the recognition model",
    "rolled back": "Went back to the earlier recognition model",
    "saved a calibration": "Calibrated a recognition model",
    "reset a camera's threshold": "Reset how strictly a camera matches",
    "deleted all learnt templates": "Forgot what was learnt from passages",
    "changed an account's limit": "Changed whom an account may see",
    "invited a user": "Made a link to choose a password",
    "confirmed the clock": "Confirmed that the clock is right",
    "dated events": "Gave a date to passages that had none",
    "dealt with what was cut short": "Dealt with an interrupted change",
    "exported events": "Read passages through the API",
    "followed events": "Followed live passages through the API",
    "exported a person": "Exported all of a person's data",
    "exported views": "Exported a person's pictures from the door",
    "made a change that had waited": "Made a planned change",
    "called off a change that was waiting": "Called off a planned change",
    "read a changed rule": "Applied a changed rule",
    "recorded a scan": "Added passages from a recording",
    "recorded an agreement to collection": "Recorded an agreement to keep pictures from the door",
    "withdrew an agreement to collection": "Withdrew an agreement to keep pictures from the door",
    "reset a store": "Emptied stored data",
}

REPORTS = {
    "counted": "Counted passages",
    "denials": "Denied entries",
    "inside": "Who is inside",
    "muster": "Muster list",
    "review": "Days to review",
    "spoofs": "Refused faces",
}
CORRECTIONS = {
    "add": "Added a passage",
    "accept": "Accepted a refused face",
    "void": "Voided a passage or a correction",
    "excuse": "Excused a day",
    "approve": "Confirmed a long stay",
}

STORES = {"redis": "People and photos", "database": "Attendance and accounts"}
INTERRUPTED = {
    "restore": "Restoring a backup",
    "erase": "Erasing a person",
    "import": "Importing a roster",
    "scrub": "Deleting photos",
    "swap": "Changing the recognition model",
}


@cache
def topic_of(action: str) -> Topic:
    return next((topic for topic, words in TOPICS.items() if re.search(words, action)), "system")


def action_words(action: str) -> str:
    return ACTIONS.get(action) or _capitalised(action)


def detail_words(action: str, detail: str) -> str:
    return DETAILS[action](detail) if detail and action in DETAILS else detail


def setting_words(name: str) -> str:
    """Such as "Leave type sick", for `leave_types.sick`."""
    return _capitalised(wording.title(name).removeprefix("the "))


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _each_of(words: Mapping[str, str]) -> Callable[[str], str]:
    """Translates a detail that is only a list of these terms."""

    def translated(detail: str) -> str:
        terms = detail.split(", ")
        return ", ".join(words[term] for term in terms) if set(terms) <= words.keys() else detail

    return translated


def _report(detail: str) -> str:
    kind, comma, rest = detail.partition(",")
    return REPORTS.get(kind, _capitalised(kind)) + comma + rest


def _rule(detail: str) -> str:
    return re.sub(r"^\[(.+)]", lambda found: setting_words(found[1]), detail)


DETAILS: dict[str, Callable[[str], str]] = {
    "signed in": "From the address {}".format,
    "failed to sign in": "From the address {}".format,
    "opened a preview": "Camera {}".format,
    "ran a walk test": "Camera {}".format,
    "changed a person": _each_of(LABELS),
    "made a change that had waited": _each_of(LABELS),
    "called off a change that was waiting": _each_of(LABELS),
    "made a correction": _each_of(CORRECTIONS),
    "restored a backup": _each_of(STORES),
    "reset a store": _each_of(STORES),
    "dealt with what was cut short": _each_of(INTERRUPTED),
    "exported a report": _report,
    "read a changed rule": _rule,
}
