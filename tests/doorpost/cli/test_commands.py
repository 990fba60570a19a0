import shutil
import subprocess
import sys

import av
import cv2
import pytest

from bench.films import write_video
from doorpost.demo.footage import FPS, orl_photo
from tests.support.films import passing


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", passing(2, 31))


def test_help_loads_no_model_library():
    command = [sys.executable, "-X", "importtime", "-m", "doorpost", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"onnxruntime", "faiss", "av", "cv2", "numpy", "torch"}


def test_a_command_about_the_records_loads_no_library_for_models_video_or_spreadsheets():
    actions = "accounts", "calendar", "corrections", "months", "people", "roster_steps"
    code = "".join(f"import doorpost.actions.{each};" for each in actions)
    command = [sys.executable, "-c", f"{code} import sys; print(*sys.modules)"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "doorpost.installation" in loaded
    assert not loaded & {"onnxruntime", "faiss", "av", "openpyxl", "torch"}


def test_a_refused_photo_does_not_stop_the_others(doorpost, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    (photos / "a.jpg").write_text("not a photo")
    (photos / ".DS_Store").touch()
    shutil.copy(orl_photo(1, 1), photos / "[bold]张伟.pgm")
    shutil.copy(orl_photo(2, 1), photos / "0042.pgm")

    rows = doorpost.json("enroll", photos, "--json", status=1)
    assert [(row["person_id"], row["status"], bool(row["reason"])) for row in rows] == [
        ("0042", "enrolled", False),
        ("[bold]张伟", "enrolled", False),
        ("a", "refused", True),
    ]
    assert "[bold]张伟" in doorpost("people", "list").stdout
    [person] = doorpost.json("people", "show", "0042", "--json")
    assert (person["name"], person["photos"]) == (None, 1)


def test_scan_explains_annotates_and_publishes_nothing(doorpost, clip, tmp_path):
    doorpost.enrol(2)
    plain = doorpost.json("scan", clip)
    assert [(e["type"], e["person_id"]) for e in plain] == [("recognized", "s2"), ("unknown", None)]

    done = doorpost("scan", clip, "--explain", "--annotate", tmp_path / "out.mp4")
    assert len(done.stdout.splitlines()) == 2
    assert "recognized as s2" in done.stderr
    with av.open(str(tmp_path / "out.mp4")) as copy, av.open(str(clip)) as original:
        assert copy.streams.video[0].frames == original.streams.video[0].frames
    assert doorpost.json("events") == []


@pytest.mark.long
def test_scan_asks_for_the_rate_that_a_file_lacks(doorpost, tmp_path):
    doorpost.enrol(2)
    raw = tmp_path / "export.mjpeg"
    raw.write_bytes(b"".join(cv2.imencode(".jpg", image)[1].tobytes() for image in passing(2)))
    assert "--fps" in doorpost("scan", raw).stderr
    with (
        av.open(str(raw), options={"framerate": str(FPS)}) as pictures,
        av.open(str(tmp_path / "clean.mkv"), "w") as timed,
    ):
        stream = timed.add_stream_from_template(pictures.streams.video[0])
        for packet in (each for each in pictures.demux() if each.size):
            packet.stream = stream
            timed.mux(packet)
    [clean] = doorpost.json("scan", tmp_path / "clean.mkv")
    [event] = doorpost.json("scan", raw, "--fps", str(FPS))
    assert event["offset_s"] == pytest.approx(clean["offset_s"], abs=0.002)


def test_bad_usage_exits_with_2_and_failed_work_with_1(doorpost, clip, tmp_path):
    (tmp_path / "notes.mp4").write_text("not a video")
    assert "not a video" in doorpost("scan", tmp_path / "notes.mp4", status=1).stderr
    assert "Nobody has the id" in doorpost("people", "show", "ana", status=1).stderr
    assert "overwrite" in doorpost("scan", clip, "--annotate", clip, status=2).stderr
    assert "secret" not in doorpost("scan", "rtsp://a:secret@cam.example/1", status=2).stderr
    assert "not a video" in doorpost("run", tmp_path / "notes.mp4", status=2).stderr
    shutil.copy(orl_photo(1, 1), tmp_path / "IMG_0001.pgm")
    assert "--person" in doorpost("enroll", tmp_path / "IMG_0001.pgm", status=2).stderr
    assert "No camera is at" in doorpost("worker", "--site", "x", status=2).stderr
    assert "not a time" in doorpost("events", "--since", "03/02/2026", status=2).stderr


def test_an_unreachable_redis_is_named_without_its_password(host, server):
    host.env["DOORPOST_REDIS_URL"] = server.url.replace("//", "//:hunter2@")
    with server.away():
        message = host("status", status=1).stderr
    assert str(server.port) in message
    assert "hunter2" not in message


def test_eval_gives_accuracy_as_a_fraction(doorpost, orl):
    lines = [line for n in range(1, 21) for line in (f"s{n} 1 2", f"s{n} 1 s{n + 20} 2")]
    (orl.parent / "pairs.txt").write_text("\n".join(lines))
    [result] = doorpost.json("eval", orl.parent / "pairs.txt", "--images", orl, "--json")
    assert result["pairs"] == 40
    assert 0.9 <= result["accuracy"] <= 1


@pytest.mark.parametrize("files", ["own copy of the default", "mobilefacenet and scrfd"])
@pytest.mark.long
def test_an_empty_gallery_starts_on_an_added_pack(doorpost, engine, outside, orl, clip, files):
    options = ["--embedder", engine.pack.embedder_path, "--preprocessing", "raw", "--bgr"]
    if files == "mobilefacenet and scrfd":
        options = ["--embedder", outside("DOORPOST_MODELS_DIR", "mobilefacenet.onnx")]
        options += ["--detector", outside("DOORPOST_MODELS_DIR", "scrfd_2.5g_bnkps.onnx")]
        options += ["--preprocessing", "imagenet"]
    model_id = doorpost("models", "add", "mine", *options).stdout.strip()
    assert "no calibration" in doorpost("models", "swap", "mine", status=1).stderr

    [report] = doorpost.json("calibrate", orl, "--pack", "mine", "--json")
    assert report["table"][-1]["extrapolated"]
    doorpost("models", "swap", "mine")
    doorpost.enrol(2)
    events = doorpost.json("scan", clip)
    assert [(e["person_id"], e["model"]) for e in events] == [("s2", model_id), (None, model_id)]


def test_a_file_that_is_no_embedder_makes_no_pack(doorpost, engine, clip):
    for path in (clip, engine.pack.detector_path):
        doorpost("models", "add", "bad", "--embedder", path, "--preprocessing", "raw", status=1)
    assert "bad" not in doorpost("models", "list").stdout


def test_a_non_commercial_pack_needs_its_licence_accepted(doorpost, orl):
    doorpost.env["HF_HUB_OFFLINE"] = "1"
    assert "--accept-licence" in doorpost("models", "swap", "buffalo_s", status=1).stderr
    assert "--accept-licence" in doorpost("calibrate", orl, "--pack", "buffalo_l", status=1).stderr
    accepted = doorpost("models", "add", "buffalo_s", "--accept-licence", status=1)
    assert "immich-app/buffalo_s" in accepted.stderr
    assert "fal/AuraFace-v1" in doorpost("models", "add", "auraface", status=1).stderr


@pytest.mark.long
def test_the_demo_ends_after_one_pass_and_leaves_nothing(doorpost):
    summary = doorpost("demo").stdout.splitlines()[-1]
    assert summary.startswith("Recognised 8 of 8 enrolled people, with 0 repeats. 4 unknown")
    assert doorpost.processes() == []


@pytest.mark.parametrize(
    "line", ["--config FILE status", "status --config FILE", "people list --config FILE"]
)
def test_config_may_stand_before_or_after_any_command(doorpost, line):
    (doorpost.folder / "other.toml").write_text("workerz = 1")
    assert "other.toml" in doorpost(*line.replace("FILE", "other.toml").split(), status=2).stderr
