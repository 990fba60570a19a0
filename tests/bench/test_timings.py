"""The table of timings must stay whole as the product gains commands, routes and pages."""

from bench.timings import commands, pages, routes, table
from bench.timings.table import Timing
from doorpost.runtime.background_jobs import BackgroundJobs
from doorpost.runtime.supervisor import Supervisor
from doorpost.web.app import make_app

STEPS = [*table.BASELINES, *(step for chain in table.CHAINS for step in chain)]


def test_each_command_is_timed_or_left_out_with_a_reason():
    lines = [f"{step.line} " for step in STEPS if isinstance(step, commands.Command)]
    names = commands.in_product()
    untimed = {name for name in names if not any(line.startswith(f"{name} ") for line in lines)}
    assert untimed == set(commands.LEFT_OUT)


def test_each_route_is_timed_or_left_out_with_a_reason(firm):
    spec = make_app(firm.host, Supervisor(), BackgroundJobs(firm.host)).openapi()
    called = {step.route for step in STEPS if isinstance(step, routes.Call)}
    timed = {route for route in called if not route.startswith("/")}
    assert routes.operations(spec).keys() ^ timed == set(routes.LEFT_OUT)


def test_the_pages_are_found_in_the_consoles_own_tables():
    visited = {step.route for step in STEPS if isinstance(step, pages.Visit)}
    assert visited >= {"today", "accounts", "settings/general", "settings/history"}


def test_no_two_rows_have_one_name():
    assert len({step.label for step in STEPS}) == len(STEPS)


def test_the_worst_comes_first_and_what_was_cut_or_failed_has_no_ratio():
    usual = {"quick": Timing(0.1, 0), "slow": Timing(1, 0), "broken": Timing(1, 0)}
    large = {
        "quick": Timing(0.3, 0.2),
        "slow": Timing(20, 19, "cut"),
        "broken": Timing(0.1, 0, "failed", "500"),
    }
    _, *rows, fault = table.lines(usual, large)
    assert [row.split() for row in rows] == [
        ["1.000", ">20", "-", "19.00", "slow"],
        ["0.100", "0.300", "3.0", "0.20", "quick"],
        ["1.000", "failed", "-", "0.00", "broken"],
    ]
    assert fault.split() == ["Failed", "at", "the", "large", "site:", "broken", "500"]
