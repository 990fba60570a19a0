"""What holds whoever comes to the door, in whatever order."""

from itertools import pairwise

from hypothesis import example, given
from hypothesis import strategies as st

from engine.faces.quality import Flaw
from stream.scenes import BUILT_IN
from tests.support.doorway import ANA, AXES, BO, FRAME_S, STRANGER, Door, like

SCENES = st.sampled_from(list(BUILT_IN.values()))
PEOPLE = {"ana": ANA, "bo": BO}
SECONDS = st.sampled_from([FRAME_S, 2 * FRAME_S, 3 * FRAME_S, 0.7, 2, 5, 11])
# Whom a face is most like, by how much that beats the threshold, and what else is in it.
LOOKS = st.tuples(st.sampled_from(list(PEOPLE)), st.floats(-0.3, 0.3), st.integers(2, 5))
PLACES = st.lists(st.none() | st.sampled_from(list(Flaw)) | LOOKS, max_size=3)
FILMS = st.lists(st.tuples(SECONDS, PLACES), max_size=12)


def play(door, film):
    """Returns when each person's likeness was in view, and by how much it beat the threshold."""
    shown, time_s = {person: [] for person in PEOPLE}, 0
    for seconds, places in film:
        faces = list(places)
        for place, look in enumerate(places):
            if isinstance(look, tuple):
                person, excess, rest = look
                faces[place] = like(PEOPLE[person], door.threshold + excess, AXES[rest])
                frames = range(1, round(seconds / FRAME_S) + 1)
                shown[person] += [(time_s + FRAME_S * frame, excess) for frame in frames]
        door.show(seconds, *faces)
        time_s += seconds
    door.outcome()
    return shown


@given(SCENES, FILMS)
def test_a_name_rests_on_enough_near_views_inside_the_window(curve, scene, film):
    shown = play(door := Door(curve, scene), film)
    for decision in door.decisions:
        if person := decision.passage.person_id:
            ages = [
                decision.observation.time_s - at_s
                for at_s, excess in shown[person]
                if excess > -0.05
            ]
            assert sum(-0.01 < age < scene.window_s + 0.01 for age in ages) >= scene.votes
            assert decision.observation.match.score >= door.threshold


@given(SCENES, FILMS)
@example(
    BUILT_IN["attendance"],
    [(0.3, [("ana", 0.2, 2)]), (2, []), (22, [("ana", -0.2, 3)]), (1, [("ana", 0.3, 3)])],
)
def test_two_events_of_one_person_have_an_absence_between_them(curve, scene, film):
    play(door := Door(curve, scene), film)
    for person in PEOPLE:
        theirs = [each.passage for each in door.decisions if each.passage.person_id == person]
        for earlier, later in pairwise(theirs):
            assert later.first_s - earlier.last_s > scene.passage_gap_s


@given(SCENES, FILMS, st.integers(0, 2))
def test_whatever_came_before_someone_in_clear_view_has_a_passage(curve, scene, film, place):
    play(door := Door(curve, scene), film)
    door.show(scene.passage_gap_s + 1).decisions.clear()
    assert door.show(1, *[None] * place, like(ANA, 0.9, STRANGER)).outcome() == ["ana"]


@given(SCENES, FILMS)
def test_nothing_of_a_face_is_kept_once_it_has_gone(curve, scene, film):
    play(door := Door(curve, scene), film)
    decider = door.show(2 * scene.passage_gap_s).decider
    assert not (decider.faces or decider.undecided or decider.passages)
