"""Reports held whole, for checking their rows. The product itself only streams them."""

from collections.abc import Iterable, Sequence

from doorpost.actions.reporting import report_pieces
from doorpost.installation import Installation
from records.reports.builder import Report
from records.reports.rows import Kind, Row
from records.reports.selection import Selection


def build_reports(host: Installation, kinds: Sequence[Kind], selection: Selection) -> list[Report]:
    with report_pieces(host, kinds, selection) as pieces:
        return joined(kinds, pieces)


def joined(kinds: Sequence[Kind], pieces: Iterable[Report]) -> list[Report]:
    rows: dict[Kind, list[Row]] = {kind: [] for kind in kinds}
    for piece in pieces:
        rows[piece.kind] += piece.rows
    return [Report(kind, rows[kind]) for kind in kinds]
