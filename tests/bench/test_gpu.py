"""Each part of the GPU check runs on the CPU, without the libraries that it does not list."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bench.gpu.__main__ import FAILED, NOT_RUN, PARTS, main

ROOT = Path(__file__).parents[2]
LIBRARIES = {name for _, names in PARTS.values() for name in names} | {"httpx", "sqlalchemy"}
WITHOUT = """
import runpy, sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split(",")))
runpy.run_module("bench.gpu", run_name="__main__")
"""


def bench(*arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["bench.gpu", "--device=cpu", "--quick", *map(str, arguments)])
        return main()


@pytest.fixture(scope="module")
def kit(tmp_path_factory, models_dir):
    folder = tmp_path_factory.mktemp("kit")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOORPOST_MODELS_DIR", os.environ.get("DOORPOST_MODELS_DIR", str(models_dir)))
        assert bench("prepare", "--kit", folder, "--only", "yunet") == 0
        yield folder


@pytest.mark.parametrize("part", ["onnxruntime", "torch"])
def test_a_model_agrees_and_a_wrong_result_fails(kit, part, tmp_path, capsys):
    assert bench(part, "--kit", kit) == 0
    [path] = shutil.copytree(kit, tmp_path / "kit").glob("*/sample.npz")
    sample = dict(np.load(path))
    np.savez(path, **sample | {"expected": sample["expected"][::-1]})
    assert bench(part, "--kit", tmp_path / "kit") == FAILED
    assert "FAIL face_detection_yunet" in capsys.readouterr().out


@pytest.mark.parametrize("part", ["training", "nvdec"])
def test_a_part_that_needs_no_kit_runs(part):
    assert bench(part) == 0


def test_a_part_says_what_it_lacks(tmp_path, monkeypatch, capsys):
    assert bench("onnxruntime", "--kit", tmp_path) == NOT_RUN
    assert "Run `python -m bench.gpu prepare`" in capsys.readouterr().out
    monkeypatch.setitem(sys.modules, "faiss", None)
    assert bench("faiss") == NOT_RUN
    assert "lacks faiss" in capsys.readouterr().out


@pytest.mark.long
@pytest.mark.parametrize("part", PARTS)
def test_each_part_needs_only_what_it_lists(kit, part):
    hidden = ",".join(LIBRARIES - set(PARTS[part][1]))
    options = ["--device=cpu", "--quick", "--cameras=2", f"--kit={kit}"]
    options += ["--only=yunet"] * (part == "prepare")
    command = [sys.executable, "-c", WITHOUT, hidden, part, *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
