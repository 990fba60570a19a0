import json
import shutil
import sys

import pytest

from bench.films import write_video
from bench.mediamtx import free_port
from tests.support.films import passing
from tests.support.waiting import wait_until


@pytest.mark.long
def test_a_killed_run_resumes_and_its_pack_goes_live(doorpost, orl, tmp_path):
    doorpost.env["OMP_NUM_THREADS"] = "1"
    (tmp_path / "recipe.toml").write_text(
        "[optimiser]\nsteps = 6\nbatch_size = 4\ncheckpoint_s = 0"
    )
    command = ("train", orl, "--out", "tuned", "--recipe", tmp_path / "recipe.toml", "--json")
    with doorpost.running(*command) as first:
        wait_until((doorpost.folder / "tuned/unfinished/checkpoint.pt").exists, 200)
        first.process.kill()
    done = doorpost(*command)
    summary = json.loads(done.stdout)
    assert "Resuming" in done.stderr
    assert summary["after"]["tar_clean"] > 0.8
    assert not (doorpost.folder / "tuned/unfinished").exists()
    report = (doorpost.folder / "tuned/report.html").read_text()
    assert summary["verdict"].capitalize() in report
    assert "<svg" in report
    assert "not empty" in doorpost(*command, status=1).stderr

    doorpost.enrol(2)
    doorpost("models", "swap", "tuned")
    shutil.rmtree(doorpost.folder / "tuned")
    [event] = doorpost.json("scan", write_video(tmp_path / "clip.mp4", passing(2)))
    assert (event["person_id"], event["model"]) == ("s2", summary["model"])


@pytest.mark.long
def test_two_ranks_train_a_backbone_and_export_it_in_int8(doorpost, orl, tmp_path):
    (tmp_path / "recipe.toml").write_text(
        'int8 = true\ndevice = "cpu"\n[model]\nbackbone = "mobilefacenet"\ndimensions = 128\n'
        "[optimiser]\nsteps = 3\nbatch_size = 4\nrecalibrate_bn = true"
    )
    doorpost.program = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    doorpost.program += [
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
        "-m",
        "doorpost",
    ]
    [summary] = doorpost.json(
        "train", orl, "--out", "new", "--recipe", tmp_path / "recipe.toml", "--json"
    )
    assert (summary["ranks"], summary["verdict"]) == (2, "worse")
    assert summary["float32"].keys() == summary["after"].keys() >= {"ms_a_face", "tar_clean"}
    assert b"QuantizeLinear" in (doorpost.folder / "new/embedder.onnx").read_bytes()


def test_too_little_data_and_a_mistyped_recipe_are_refused(doorpost, orl, tmp_path):
    assert "at least 40" in doorpost("train", orl / "s1", "--out", "new", status=1).stderr
    (tmp_path / "recipe.toml").write_text("[optimizer]\nsteps = 1")
    refusal = doorpost("train", orl, "--out", "new", "--recipe", tmp_path / "recipe.toml", status=2)
    assert "Did you mean optimiser" in refusal.stderr
    assert not (doorpost.folder / "new").exists()
