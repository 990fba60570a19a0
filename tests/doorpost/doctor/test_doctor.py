import re
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from bench.mediamtx import free_port
from doorpost.demo.rtsp import SimulatedCamera
from doorpost.doctor import gpu_support
from doorpost.doctor.wheels import Wheel, check, tensorrt
from stream.capture import savings
from tests.support.films import standing

CPU = {name: Wheel("1") for name in ("onnxruntime", "faiss-cpu", "opencv-python-headless")}
# As these wheels' metadata spell it.
RUNTIME = {"onnxruntime-gpu": Wheel("1.32.0", ('nvidia-cuda-runtime~=13.0; extra == "cuda"',))}
FAISS_12 = {"faiss-gpu": Wheel("1.15.1", ("nvidia-cuda-runtime-cu12<13,>=12.6",))}
FAISS_13 = {"faiss-gpu-cuvs": Wheel("1.15.1", ("nvidia-cuda-runtime<14,>=13.2",))}
GPU = {"opencv-python-headless": Wheel("1"), **RUNTIME}


@pytest.mark.parametrize(
    ("wheels", "driver", "wants_gpu", "fault"),
    [
        (CPU, None, False, None),
        (CPU, 13, False, None),
        (GPU | FAISS_13, 13, True, None),
        (CPU, 13, True, "ONNX Runtime is for the CPU"),
        (CPU | RUNTIME, 13, True, "onnxruntime 1 and onnxruntime-gpu 1.32.0 overwrite"),
        (GPU | FAISS_12, 13, True, "faiss-gpu needs CUDA 12"),
        (GPU | FAISS_13, 12, True, "the driver runs 12"),
        (GPU | FAISS_13, None, True, "no NVIDIA driver"),
        (GPU | FAISS_13 | {"nvidia-cuda-runtime": Wheel("13.5.76")}, 13, True, None),
        (GPU | FAISS_13 | {"nvidia-cuda-runtime": Wheel("13.0.96")}, 13, True, "has 13.0.96"),
    ],
)
def test_clashing_wheels_and_versions_are_found(wheels, driver, wants_gpu, fault):
    faults = [finding.detail for finding in check(wheels, driver, wants_gpu) if finding.cure]
    assert [fault in detail for detail in faults] == ([True] if fault else [])


@pytest.mark.parametrize(
    ("wheels", "on_system", "is_usable"),
    [
        ({}, True, True),
        ({}, False, False),
        ({"tensorrt-cu13-libs": Wheel("10.16.1.11")}, False, True),
        ({"tensorrt-cu13-libs": Wheel("11.4.0.1")}, False, False),
        ({"tensorrt-cu12-libs": Wheel("10.16.1.11")}, False, False),
    ],
)
def test_only_tensorrt_10_will_do(wheels, on_system, is_usable):
    cure = tensorrt(GPU | wheels, on_system).cure
    assert cure is None if is_usable else "tensorrt-cu13<11" in cure


def test_cards_without_kernels_in_the_pinned_runtime_are_found():
    requirements = (Path(__file__).parents[3] / "requirements-gpu.txt").read_text()
    pinned = {
        "onnxruntime-gpu": Wheel(re.search(r"^onnxruntime-gpu.*==(.*)", requirements, re.M)[1])
    }
    v100, t4, l4, h100, b200, rtx5090 = (7, 0), (7, 5), (8, 9), (9, 0), (10, 0), (12, 0)
    ours = dict(enumerate([v100, t4, l4, h100, b200, rtx5090]))
    faults = [each.subject for each in gpu_support.check(pinned, ours, "x86_64") if each.cure]
    assert faults == ["GPU 0", "GPU 4"]
    assert not any(each.cure for each in gpu_support.check(CPU, ours, "x86_64"))


def test_a_gpu_that_cannot_be_had_stops_the_service_with_the_cause(doorpost, camera):
    assert all(finding["ok"] for finding in doorpost.json("doctor", "--json"))
    doorpost.configure("[engine]\nnvdec = true\ngpus = [99]\ndevice = 'cpu'")
    assert "cannot decode on GPU 99" in doorpost("run", camera.url, status=1).stderr
    doorpost.configure("[engine]\ngpus = [99]\ndevice = 'cuda'")
    assert "GPU cannot be used" in doorpost("run", camera.url, status=1).stderr
    assert "FAULT  Models" in doorpost("doctor", status=1).stdout


def test_nvdec_is_tried_after_the_engine_as_in_the_service(doorpost):
    doorpost.configure("[engine]\nnvdec = true\ntensorrt = true\ngpus = [99]")
    subjects = [each["subject"] for each in doorpost.json("doctor", "--json", status=1)]
    assert subjects.index("TensorRT") < subjects.index("Models") < subjects.index("NVDEC")


def test_each_fault_of_a_store_or_a_camera_gets_its_cure(host, redis, camera, stage, tmp_path):
    stage.show(2)
    redis.config_set("appendonly", "no")
    redis.config_set("maxmemory-policy", "allkeys-lru")
    redis.config_set("min-replicas-to-write", 1)
    host.env["DOORPOST_DATABASE_URL"] = f"postgresql://a:hunter2@127.0.0.1:{free_port()}/none"
    with closing(
        SimulatedCamera(lambda: standing(1, 30, head_px=44), 5, keyframe_interval_s=5)
    ) as poor:
        urls = {"good": camera.url, "poor": poor.url, "dead": f"rtsp://127.0.0.1:{free_port()}/"}
        host.configure(
            "".join(f'[cameras.{name}]\nurl = "{url}"\n' for name, url in urls.items())
            + f'[cameras.aside]\nurl = "{camera.url}"\nzone = [[0, 0], [0.1, 0], [0, 0.1]]\n'
            + f'[cameras.locked]\nurl = "{camera.url}"\nusername = "a"\npassword_file = "no"\n'
            + '[http]\ncertificate_file = "no"\nkey_file = "no"\nmetrics_token_file = "no"'
        )
        found = host.json("doctor", "--json", status=1)
    faults = Counter(each["subject"] for each in found if each["cure"])
    assert faults == {"Redis": 3, "Database": 1, "Camera poor": 3, "Camera dead": 1} | {
        "Site default": 1,
        "Camera aside": 1,
        "Camera locked": 1,
        "HTTP": 2,
    }
    assert "h264, 640x480, 15 frames a second." in [each["detail"] for each in found]
    assert "hunter2" not in str(found)


def test_the_rest_is_checked_while_redis_is_away(host, server):
    with server.away():
        found = {each["subject"]: each["ok"] for each in host.json("doctor", "--json", status=1)}
    assert found.items() >= {"Redis": False, "Models": True, "Database": True}.items()


@pytest.mark.long
def test_a_camera_that_cannot_rest_gets_advice_and_a_dead_substream_is_a_fault(host, stage):
    with closing(SimulatedCamera(stage, 10, "libx265")) as main:
        dead = f"rtsp://127.0.0.1:{free_port()}/"
        host.configure(
            f'[cameras.bare]\nurl = "{main.url}"\n'
            f'[cameras.helped]\nurl = "{main.url}"\nsubstream = "{dead}"'
        )
        found = host.json("doctor", "--json", status=1)
    [advised] = [each for each in found if savings.CODEC in each["detail"]]
    assert (advised["subject"], advised["ok"]) == ("Camera bare", True)
    [fault] = [each for each in found if each["cure"] and each["subject"].startswith("Camera")]
    assert (fault["subject"], "substream" in fault["detail"]) == ("Camera helped", True)
