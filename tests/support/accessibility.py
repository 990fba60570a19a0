"""axe-core, run on a page as it stands. `npm ci` installs it."""

from functools import cache
from pathlib import Path

import pytest

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
# What is busy is dimmed on purpose. A list's rows are alike, and thousands would take minutes.
LEFT_OUT = ["[aria-busy]", ":is(tr, li, label):nth-child(n + 32)"]
RUN = f"""
axe.run({{ exclude: {LEFT_OUT} }}, {{ resultTypes: ["violations"], preload: false }})
  .then(({{ violations }}) => violations.flatMap((rule) => rule.nodes
    .filter((node) => ["serious", "critical"].includes(node.impact))
    .map((node) => `${{rule.id}}: ${{node.html.slice(0, 200)}} ${{node.failureSummary}}`)))
"""


@cache
def _source():
    if not AXE.exists():
        pytest.skip("axe-core is not installed. Run `npm ci`.")
    return AXE.read_text()


def serious_faults(page):
    """Runs beside the page's scripts, as an extension does, so no CSP or fake clock affects it."""
    session = page.context.new_cdp_session(page)
    frame = session.send("Page.getFrameTree")["frameTree"]["frame"]["id"]
    world = session.send("Page.createIsolatedWorld", {"frameId": frame, "worldName": "axe"})

    def evaluate(expression):
        options = {"contextId": world["executionContextId"], "returnByValue": True}
        reply = session.send(
            "Runtime.evaluate", {"expression": expression, "awaitPromise": True, **options}
        )
        assert "exceptionDetails" not in reply, reply["exceptionDetails"]
        return reply["result"].get("value")

    if evaluate("typeof axe") != "object":
        evaluate(_source())
    faults = evaluate(RUN)
    session.detach()
    return faults
