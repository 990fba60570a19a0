"""All steps in their order, timing them at one site, and the table of two sites."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bench.timings import commands, pages, routes
from bench.timings.site import Site
from bench.timings.steps import Chain, Step, StepError

BASELINES: list[Step] = [pages.BASELINE, routes.BASELINE, commands.BASELINE]
# The pages come first, since no request has then worked out what they show. What may be cut short
# comes last, since it may leave work for the service.
CHAINS: list[Chain] = [
    *([visit] for visit in pages.VISITS if visit not in BASELINES),
    *commands.EVERYDAY,
    *([call] for call in routes.READINGS),
    *routes.CHANGES,
    *commands.HEAVY,
    *routes.HEAVY,
    [commands.BACKUP, commands.RESTORE, *routes.STORED_BACKUP],
    [*commands.SWAP, *routes.SWAP, commands.REMOVE_PACK],
]


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float
    is_cut: bool = False
    fault: str | None = None

    def __str__(self) -> str:
        return "failed" if self.fault else f"{'>' if self.is_cut else ''}{self.wall_s:.3f}"


def timings(site: Site, chains: Sequence[Chain]) -> Iterator[tuple[str, Timing]]:
    """Runs each step once, since a second run could be answered from what the first has left."""
    for step in (step for chain in chains for step in chain):
        if not isinstance(step, pages.Visit):
            site.leave_console()
        yield step.label, (timing := _timed(step, site))
        if timing.is_cut and not isinstance(step, commands.Command):
            site.stop()  # it would go on with that request
            site.start()


def _timed(step: Step, site: Site) -> Timing:
    is_cut, fault = False, None
    cpu_s, started_s = site.cpu_s(), time.perf_counter()
    try:
        step.run(site)
    except TimeoutError:
        is_cut = True
    except StepError as error:
        fault = str(error).strip()
    except KeyError as error:
        fault = f"No earlier step has given {error}."
    return Timing(time.perf_counter() - started_s, site.cpu_s() - cpu_s, is_cut, fault)


def lines(usual: Mapping[str, Timing], large: Mapping[str, Timing]) -> Iterator[str]:
    """The slowest at the large site first."""
    yield f"{'usual s':>8} {'large s':>8} {'ratio':>6} {'CPU s':>6}"
    baselines = {step.label for step in BASELINES}
    for label in sorted(large, key=lambda each: -large[each].wall_s):
        small, big = usual[label], large[label]
        is_known = not (small.fault or big.fault or small.is_cut or big.is_cut)
        ratio = f"{big.wall_s / small.wall_s:.1f}" if is_known else "-"
        remark = "  (baseline)" if label in baselines else ""
        yield f"{small!s:>8} {big!s:>8} {ratio:>6} {big.cpu_s:6.2f}  {label}{remark}"
    for size, found in (("usual", usual), ("large", large)):
        for label, timing in found.items():
            if timing.fault:
                yield f"\nFailed at the {size} site: {label}\n{timing.fault}"
