"""CI must not pass on tests that it did not run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

LACKING = """
from tests.support.servers import program

def test_data(outside):
    outside("TEST_DATA_DIR", "no such folder")

def test_program():
    program("no such program")
"""


@pytest.mark.parametrize(("ci", "summary"), [("", "3 skipped"), ("true", "2 failed, 1 error")])
def test_a_test_that_lacks_something_is_skipped_but_fails_in_ci(tmp_path, ci, summary):
    (tmp_path / "test_lacking.py").write_text(LACKING)
    (tmp_path / "test_library.py").write_text("import pytest; pytest.importorskip('no_such')")
    options = ["-p", "tests.conftest", "--continue-on-collection-errors", tmp_path]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert summary in done.stdout
