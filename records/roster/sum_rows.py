"""Telling a row of totals from a person."""

import re
from collections.abc import Sequence

TOTAL = (
    r"(.+ )?((sub-?|grand|sous-)?total[se]?|totaal|(zwischen|gesamt|end)?summe|(ins)?gesamt"
    r"|gesamtergebnis|razem|итого|всего|合计|合計|总计|總計|小计|小計)"
)
AS_ID = re.compile(rf"{TOTAL}([ :].*)?", re.IGNORECASE)
BESIDE_ID = re.compile(rf"{TOTAL}( ?:.*)?", re.IGNORECASE)
"""Without more words, since a department may be called Total Rewards."""

MAY_BE_A_NAME = re.compile(r"(sum|somme|summa|count|anzahl)( ?:.*)?", re.IGNORECASE)


def sum_label(cells: Sequence[str], person_id: str) -> str | None:
    """The cell that shows the row to be a sum, such as "Total", or None. A cell must hold text."""
    if AS_ID.fullmatch(person_id):
        return person_id
    label, *rest = filter(None, cells)
    if person_id in ("", label):
        is_label = AS_ID.fullmatch(label) or MAY_BE_A_NAME.fullmatch(label)
    else:
        is_label = BESIDE_ID.fullmatch(label)  # the column of the ids may hold their count
    return label if is_label and not any(cell[0].isalpha() for cell in rest) else None
