"""The GPU's graphs, batches and checks, with the CPU standing in for it."""

import cv2
import numpy as np
import pytest

from doorpost.demo.footage import Figure, hallway, orl_photo
from engine.gpu import loading
from engine.gpu.batches import FixedBatches
from engine.gpu.loading import Gpu
from engine.runtime.preparation import PreparedGraphs, probes_bgr
from engine.runtime.session import NoGpuError
from engine.settings import EngineSettings


@pytest.fixture
def gpu(pack_store, monkeypatch):
    monkeypatch.setattr(loading, "CANVASES_HW", {(160, 160): 4, (256, 384): 4})
    return Gpu(EngineSettings(batch_size=4), pack_store.cache_dir, stand_in=True)


@pytest.fixture
def graphs(engine):
    pack = engine.pack
    return PreparedGraphs(pack.detector_path, pack.manifest.detector.sha256, pack.cache_dir)


@pytest.fixture(scope="module")
def pictures():
    """One face each: on a canvas exactly, padded to either canvas, and too large for both."""
    whole = [hallway([Figure(orl_photo(n, 1), (70 + 5 * n, 80), 60)]) for n in range(1, 6)]
    sizes_hw = [(160, 160), (200, 300), (140, 150), (480, 640), (160, 160)]
    return [image[:height, :width] for image, (height, width) in zip(whole, sizes_hw, strict=True)]


def spoil(monkeypatch, change):
    run = FixedBatches.__call__
    monkeypatch.setattr(FixedBatches, "__call__", lambda self, images: change(run(self, images)))


def test_a_batch_finds_what_the_cpu_finds_and_what_each_image_gives_alone(
    gpu, graphs, engine, pictures
):
    detector = gpu.detector(graphs, "yunet")
    for image, found in zip(pictures, detector.detect_each(pictures), strict=True):
        assert len(found) == 1
        np.testing.assert_allclose(
            found.landmarks_xy, detector.detect(image).landmarks_xy, atol=1e-3
        )
        np.testing.assert_allclose(
            found.boxes_xyxy, engine.detector.detect(image).boxes_xyxy, atol=2
        )


def test_the_tiles_of_one_camera_are_not_affected_by_those_of_another(gpu, graphs, pictures):
    detector, ours = gpu.detector(graphs, "yunet"), [pictures[0], pictures[2]]
    [alone] = detector.detect_tiled([ours])
    _, nothing, together, _ = detector.detect_tiled([ours[::-1], [], ours, [pictures[1]]])
    assert nothing == []
    for found, expected in zip(together, alone, strict=True):
        assert len(found) == 1
        np.testing.assert_allclose(found.landmarks_xy, expected.landmarks_xy, atol=1e-3)


def test_scrfd_which_is_exported_for_one_image_takes_batches(gpu, outside, pictures, tmp_path):
    path = outside("DOORPOST_MODELS_DIR", "scrfd_2.5g_bnkps.onnx")
    detector = gpu.detector(PreparedGraphs(path, "0" * 64, tmp_path), "scrfd")
    first, last = detector.detect_each([pictures[0], pictures[-1]])
    assert last.centres_xy[0, 0] - first.centres_xy[0, 0] == pytest.approx(20, abs=4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows + 0.1, "other results than on the CPU"),
        (lambda rows: rows * np.nan, "other results"),
        (lambda rows: -rows if len(rows) == 4 else rows, "a batch of 4"),
    ],
)
def test_a_detector_that_computes_wrongly_is_refused(gpu, graphs, monkeypatch, change, cause):
    spoil(monkeypatch, change)
    with pytest.raises(NoGpuError, match=cause):
        gpu.detector(graphs, "yunet")


def test_liveness_in_a_batch_gives_each_face_its_own_score(gpu, liveness_models):
    faces = [[cv2.resize(probe, (80, 80))] * 2 for probe in probes_bgr(5)]
    batched = gpu.liveness(liveness_models)
    assert batched.batch_size == 4
    np.testing.assert_allclose(batched.scores(faces), liveness_models.scores(faces), rtol=0.01)


def test_liveness_stays_on_the_cpu_if_the_gpu_fails(gpu, liveness_models, monkeypatch, caplog):
    absent = Gpu(EngineSettings(gpus=(99,)), gpu.cache_dir)
    assert absent.liveness(liveness_models) is liveness_models
    spoil(monkeypatch, lambda rows: rows[:, ::-1])
    assert gpu.liveness(liveness_models) is liveness_models
    assert "on the CPU: the GPU gives other results" in caplog.text
