"""All steps in their order, timing them at one site, and the table of two sites."""

import time
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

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
    end: Literal["done", "cut", "skipped", "failed"] = "done"
    """A step is skipped if it fails because one before it was cut short."""
    fault: str = ""

    def __str__(self) -> str:
        return {"done": f"{self.wall_s:.3f}", "cut": f">{self.wall_s:.0f}"}.get(self.end, self.end)


def timings(site: Site, chain: Chain) -> Iterator[tuple[str, Timing]]:
    """Runs each step once, since a second run could be answered from what the first has left."""
    was_cut = False
    for step in chain:
        if not isinstance(step, pages.Visit):
            site.leave_console()
        timing = _timed(step, site)
        if timing.end == "failed" and was_cut:
            timing = Timing(0, 0, "skipped")
        yield step.label, timing
        was_cut |= timing.end == "cut"
        if timing.end == "cut" and not isinstance(step, commands.Command):
            site.stop()  # it would go on with that request
            site.start()


def _timed(step: Step, site: Site) -> Timing:
    cpu_s, started_s = site.cpu_s(), time.perf_counter()

    def taken() -> tuple[float, float]:
        return time.perf_counter() - started_s, site.cpu_s() - cpu_s

    try:
        step.run(site)
    except TimeoutError:
        return Timing(*taken(), "cut")
    except StepError as error:
        return Timing(*taken(), "failed", str(error).strip())
    except KeyError as error:
        return Timing(*taken(), "failed", f"No step has given {error}.")
    return Timing(*taken())


def lines(usual: Mapping[str, Timing], large: Mapping[str, Timing]) -> Iterator[str]:
    """The slowest at the large site first."""
    yield f"{'usual s':>8} {'large s':>8} {'ratio':>6} {'CPU s':>6}"
    baselines = {step.label for step in BASELINES}
    for label in sorted(large, key=lambda each: -large[each].wall_s):
        small, big = usual[label], large[label]
        ratio = f"{big.wall_s / small.wall_s:.1f}" if small.end == big.end == "done" else "-"
        remark = "  (baseline)" if label in baselines else ""
        yield f"{small!s:>8} {big!s:>8} {ratio:>6} {big.cpu_s:6.2f}  {label}{remark}"
    for size, found in (("usual", usual), ("large", large)):
        for label, timing in found.items():
            if timing.end == "failed":
                yield f"\nFailed at the {size} site: {label}\n{timing.fault}"
