"""Times every command, route and console page, at a usual site and at one ten times as large."""

import argparse
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import rig
from bench.hosts import WAIT_TIMEOUT_S
from bench.timings import commands, pages, routes, table
from bench.timings.building import build
from bench.timings.site import running
from bench.timings.table import Timing
from bench.workforce import ZONE
from common.times import today_in


def main() -> None:
    parser = rig.parser(__doc__)
    parser.add_argument("--people", type=int, nargs=2, default=(500, 5000), metavar="N")
    parser.add_argument("--days", type=int, default=365, help="of records; 62 or more")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a pattern that the names must contain")
    parser.add_argument("--limit-s", type=float, default=20, help="cut a step short after this")
    parser.add_argument("--keep", type=Path, help="build the sites here, or use today's again")
    options = parser.parse_args()
    print(rig.hardware())
    with TemporaryDirectory(prefix="doorpost-bench-") as temporary:
        folder = options.keep or Path(temporary)
        usual, large = (_time_site(folder, people, options) for people in options.people)
    print("", *table.lines(usual, large), sep="\n")
    print("\nCPU s is that of the command and the service, at the large site. Left out:")
    for name, reason in (commands.LEFT_OUT | routes.LEFT_OUT).items():
        print(f"  {name}: {reason}")
    sys.exit(any(timing.end == "failed" for timing in (*usual.values(), *large.values())))


def _time_site(folder: Path, people: int, options: argparse.Namespace) -> dict[str, Timing]:
    days, found = options.days, {}
    wanted = [
        chain
        for chain in table.CHAINS
        if any(re.search(options.only, step.label) for step in chain)
    ]
    built = folder / f"{today_in(ZONE)}-{people}-{days}-{options.seed}"
    build(built, people, days, options.seed)
    with running(built, options.data, people, days, options.limit_s) as site:
        start = f"ready in {site.start_s:.1f} s, and idle {site.settle():.0f} s later"
        print(f"{people:,} people, {days} days: `doorpost serve` is {start}")
        site.console.show(pages.BASELINE.route, WAIT_TIMEOUT_S)  # starts the browser
        for chain in (table.BASELINES, *wanted):
            for label, timing in table.timings(site, chain):
                print(f"{timing!s:>8}  {label}", file=sys.stderr)
                found[label] = timing
    return found


if __name__ == "__main__":
    main()
