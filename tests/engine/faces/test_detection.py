import cv2
import numpy as np
import pytest

from doorpost.demo.footage import Figure, hallway, orl_photo
from engine.faces.alignment import TEMPLATE_XY, similarity_transform
from engine.faces.detection import CpuNetwork, Detector
from engine.faces.detections import overlap
from engine.packs.download import sha256_of
from engine.runtime.preparation import PreparedGraphs
from engine.runtime.session import cpu_session

THREE_FACES = [((120, 120), 50), ((320, 220), 140), ((540, 150), 80)]


@pytest.fixture(scope="module")
def group_photo():
    return hallway([Figure(orl_photo(n, 1), *place) for n, place in enumerate(THREE_FACES, 1)])


def left_to_right(faces):
    return faces[np.argsort(faces.boxes_xyxy[:, 0])]


def test_yunet_is_decoded_as_opencv_decodes_it(engine, group_photo):
    square = cv2.copyMakeBorder(group_photo, 0, 160, 0, 0, cv2.BORDER_CONSTANT)
    oracle = cv2.FaceDetectorYN.create(str(engine.pack.detector_path), "", (640, 640), 0.5)
    expected = np.array(sorted(oracle.detect(square)[1].tolist()))
    found = left_to_right(engine.detector.detect(square))
    assert len(found) == len(THREE_FACES)
    np.testing.assert_allclose(found.boxes_xyxy[:, :2], expected[:, :2], atol=0.5)
    np.testing.assert_allclose(found.landmarks_xy.reshape(-1, 10), expected[:, 4:14], atol=0.5)


def test_scrfd_finds_the_faces_that_yunet_finds(engine, group_photo, outside, tmp_path):
    path = outside("DOORPOST_MODELS_DIR", "scrfd_2.5g_bnkps.onnx")
    session = cpu_session(PreparedGraphs(path, sha256_of(path), tmp_path).path("detector"))
    scrfd = Detector(CpuNetwork(session, "scrfd"), "scrfd")
    found, expected = (
        left_to_right(scrfd.detect(group_photo)),
        left_to_right(engine.detector.detect(group_photo)),
    )
    assert min(map(overlap, found.boxes_xyxy, expected.boxes_xyxy)) > 0.8
    errors_px = np.linalg.norm(found.landmarks_xy - expected.landmarks_xy, axis=2).max(axis=1)
    assert (errors_px < 0.15 * expected.widths_px).all()


@pytest.mark.parametrize("shape", [(1, 1), (31, 700), (480, 640)])
def test_an_empty_picture_of_any_size_has_no_face(engine, shape):
    assert len(engine.detector.detect(np.full((*shape, 3), 128, np.uint8))) == 0


def test_the_alignment_is_the_least_squares_similarity():
    landmarks = np.random.default_rng(0).normal(TEMPLATE_XY[:, ::-1] * (3, -3), 4).astype("f4")
    rows = [row for x, y in landmarks for row in ([x, -y, 1, 0], [y, x, 0, 1])]
    a, b, across, down = np.linalg.lstsq(np.array(rows), TEMPLATE_XY.ravel())[0]
    np.testing.assert_allclose(
        similarity_transform(landmarks), [[a, -b, across], [b, a, down]], atol=1e-3
    )


def test_images_side_by_side_give_what_each_gives_alone(engine, group_photo):
    parts = [
        group_photo[60:180, 70:170],
        group_photo[:40, :300],
        group_photo[100:340, 200:440],
        group_photo[80:220, 480:],
    ]
    for part, found in zip(parts, engine.detector.detect_tiled([parts])[0], strict=True):
        alone = engine.detector.detect(part)
        assert len(found) == len(alone) == (part is not parts[1])
        assert all(share > 0.85 for share in map(overlap, found.boxes_xyxy, alone.boxes_xyxy))
