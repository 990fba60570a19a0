from dataclasses import replace

import cv2
import pytest
from PIL import Image

from doorpost.actions.enrolment import make_enroller
from doorpost.demo.footage import Figure, hallway, orl_photo
from engine.packs.impostor_curve import CurvePoint
from engine.photos.reading import central_view, read_photo
from gallery.enrolment.enroller import Enroller, EnrolOptions
from tests.support.packs import DEFAULT_THRESHOLD


@pytest.fixture
def enrol(store, engine):
    return lambda path, person_id, **options: Enroller(
        store, lambda _: engine, DEFAULT_THRESHOLD, EnrolOptions(**options)
    ).enrol(path, person_id)


def hallway_with(*heads_px):
    places = [(170, 200), (470, 200)]
    return hallway([Figure(orl_photo(n + 1, 1), places[n], px) for n, px in enumerate(heads_px)])


def test_a_second_run_changes_nothing(enrol, store):
    assert enrol(orl_photo(1, 1), "ana").status == "enrolled"
    head = store.head()
    assert enrol(orl_photo(1, 1), "ana").status == "unchanged"
    assert store.head() == head


def test_the_stored_photo_gives_the_template_of_the_original(enrol, store, engine):
    enrol(orl_photo(1, 1), "ana")
    [[template]] = store.templates(store.head().active, "default", ["ana"])
    original = central_view(engine.detector, read_photo(orl_photo(1, 1)))
    assert engine.embedder.template(original.aligned_bgr) @ template > 0.98


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (hallway_with, "no face"),
        (lambda: hallway_with(120, 110), "two faces"),
        (lambda: hallway_with(28), "too small"),
        (lambda: cv2.GaussianBlur(hallway_with(200), (0, 0), 9), "blurred"),
        (lambda: hallway_with(200) // 12, "dark"),
    ],
)
def test_a_poor_photo_is_refused_with_its_reason(enrol, store, tmp_path, make, reason):
    cv2.imwrite(str(tmp_path / "a.png"), make())
    outcome = enrol(tmp_path / "a.png", "ana")
    assert outcome.status == "refused"
    assert reason in outcome.reason
    assert store.people() == []


def test_someone_in_the_background_does_no_harm(enrol, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), hallway_with(160, 60))
    assert enrol(tmp_path / "a.png", "ana").status == "enrolled"
    assert "enrolled as ana" in enrol(orl_photo(1, 1), "bo").reason


def scan(path, *prints):
    """Saves a scan of prints that lie side by side. Each is a subject, a width and an angle."""
    glass = Image.new("L", (1500, 800), 255)
    for place, (subject, width_px, angle_deg) in enumerate(prints):
        photo = Image.open(orl_photo(subject, 1)).resize((width_px, width_px * 112 // 92))
        rotated = photo.rotate(angle_deg, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
        glass.paste(rotated, (20 + 740 * place, 20))
    glass.save(path)
    return path


@pytest.mark.parametrize("angle_deg", [90, 135, 180, 270])
def test_prints_at_different_angles_are_all_counted(enrol, tmp_path, angle_deg):
    alike = scan(tmp_path / "alike.png", (2, 400, angle_deg), (10, 400, 0))
    assert "two faces" in enrol(alike, "ana").reason
    unlike = scan(tmp_path / "unlike.png", (2, 460, angle_deg), (10, 180, 0))
    assert enrol(unlike, "ana").status == "enrolled"
    assert "enrolled as ana" in enrol(orl_photo(2, 1), "bo").reason


def test_one_face_under_two_ids_is_refused_unless_they_are_twins(enrol):
    enrol(orl_photo(2, 1), "ana", sites=("north",))
    assert "already enrolled as ana" in enrol(orl_photo(2, 3), "bo").reason
    assert enrol(orl_photo(2, 3), "bo", allow_lookalike=True).status == "enrolled"


def test_a_second_run_over_twins_changes_nothing_without_the_option(enrol):
    enrol(orl_photo(2, 1), "ana")
    enrol(orl_photo(2, 3), "bo", allow_lookalike=True)
    assert enrol(orl_photo(2, 3), "bo").status == "unchanged"


def test_two_faces_under_one_id_are_refused(enrol):
    enrol(orl_photo(2, 1), "ana")
    assert "does not look like" in enrol(orl_photo(10, 1), "ana").reason


def test_a_dry_run_refuses_what_a_real_one_would_and_stores_nothing(store, redis, engine):
    enroller = Enroller(store, lambda _: engine, DEFAULT_THRESHOLD, EnrolOptions(dry_run=True))
    outcomes = [enroller.enrol(orl_photo(2, n), who) for n, who in ((1, "ana"), (3, "bo"))]
    assert [outcome.status for outcome in outcomes] == ["enrolled", "refused"]
    assert redis.keys() == []


def test_an_id_has_one_spelling(enrol):
    enrol(orl_photo(1, 1), "Pe\u00f1a")
    assert enrol(orl_photo(1, 1), "Pen\u0303a ").status == "unchanged"
    assert enrol(orl_photo(3, 1), "line\nbreak").status == "refused"


@pytest.mark.parametrize("name", ["scan.tif", "scan.pdf"])
def test_the_photo_may_follow_a_cover_page(enrol, tmp_path, name):
    pages = [Image.open(orl_photo(1, 1))]
    Image.new("L", (92, 112), 255).save(tmp_path / name, save_all=True, append_images=pages)
    assert enrol(tmp_path / name, "ana").status == "enrolled"
    assert "enrolled as ana" in enrol(orl_photo(1, 1), "bo").reason


def test_an_enroller_that_is_kept_follows_a_new_calibration(site):
    enroller = make_enroller(site, EnrolOptions())
    enroller.enrol(orl_photo(2, 1), "ana")
    assert enroller.enrol(orl_photo(3, 1), "cy").status == "enrolled"

    # By this curve, any two faces are one person.
    engine = site.engine()
    curve = engine.pack.curve
    points = tuple(CurvePoint(rate=each.rate, score=each.score - 1) for each in curve.points)
    lax = curve.model_copy(update={"points": points})
    manifest = engine.pack.manifest.model_copy(update={"calibration": lax})
    site.swap.begin(None, replace(engine, pack=replace(engine.pack, manifest=manifest)))
    assert enroller.enrol(orl_photo(10, 1), "bo").override == "allow_lookalike"


@pytest.mark.parametrize("name", ["Rosalyn_Carter", "Mitchell_Swartz", "John_McCormack"])
def test_a_large_face_half_in_view_does_not_rotate_the_photo(enrol, outside, name):
    path = outside("TEST_DATA_DIR", f"lfw/images/{name}/{name}_0001.jpg")
    assert "two faces" in enrol(path, "ana").reason
