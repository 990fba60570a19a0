"""The Cameras page, the live picture and the walk test, on a simulated RTSP camera."""

import json
import re
import signal
import threading
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, time
from itertools import islice, takewhile

import pytest
from playwright.sync_api import expect

from doorpost.demo.footage import FPS, Figure, orl_photo
from doorpost.demo.rtsp import SimulatedCamera
from stream.capture import cures
from stream.decide.walk_advice import Cure
from stream.worker.status import CONNECTING, announce, workers
from tests.doorpost.web.test_console import console
from tests.support.browser import click, confirm, go, look
from tests.support.films import PASSING_PHOTO
from tests.support.waiting import wait_until

pytestmark = pytest.mark.long

NAME = "<b>Ana</b> María Fernández de la Peña y Villanueva"
RIGHT_PART = [[0.4, 0], [1, 0], [1, 1], [0.4, 1]]
LEFT_XY, RIGHT_XY, CORNER_XY = (120, 200), (450, 200), (575, 68)
CLOCK = r"\d\d:\d\d:\d\d"
IS_LABEL_INSIDE = """() => {
    const label = document.querySelector(".labels span")?.getBoundingClientRect();
    const { left, right, top, bottom } = document.querySelector("canvas").getBoundingClientRect();
    return label && label.left >= left && label.right <= right + 1
        && label.top >= top && label.bottom <= bottom + 1;
}"""


def figure(subject, centre_xy, head_px=110):
    return Figure(orl_photo(subject, PASSING_PHOTO), centre_xy, head_px)


def card(page, name):
    return page.locator(".card").filter(has=page.get_by_role("heading", name=name, exact=True))


def state(page, name):
    return card(page, name).locator(".badge")


def passer(page, verdict):
    return page.get_by_role("region", name="Faces").get_by_role("listitem").filter(has_text=verdict)


@pytest.fixture
def admin_key(key):
    return key("admin")


@pytest.fixture
def save(host, site, admin_key, client_of):
    """Saves a setting as another admin would. Ana is enrolled."""
    host.enrol(2)
    site.gallery.update("s2", lambda person: replace(person, name=NAME))

    def save(service, name, value, version=0):
        body = {"value": value, "version": version}
        return (
            client_of(service, admin_key)
            .put(f"/settings/{name}", json=body)
            .raise_for_status()
            .json()
        )

    return save


def test_a_walk_test_waits_for_a_worker_elsewhere_and_gives_each_verdict(
    host, make_host, server, redis, save, admin_key, client_of, camera, stage
):
    other = make_host("other")
    other.env["DOORPOST_REDIS_URL"] = server.url
    with host.running("serve") as service, console(service) as page:
        go(page, "Cameras")
        look(page, "cameras-empty")
        click(page, "Add the first camera")
        confirm(page, "Cancel")
        save(service, "cameras.front", {"url": camera.url, "zone": RIGHT_PART})
        expect(state(page, "front")).to_have_text("Not watched")
        click(page, "Walk test: front")
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text("is not running, or is still starting")
        look(page, "walk-test-waiting")

        with other.running("worker"):
            expect(dialog.get_by_role("img", name="In view: nobody")).to_be_visible()
            expect(dialog).not_to_contain_text("is not running")
            stage.put_up(figure(2, LEFT_XY))
            expect(passer(page, "Outside the zone")).to_contain_text(Cure.ZONE)
            stage.put_up(figure(31, RIGHT_XY))
            expect(passer(page, "Not recognised").first).to_contain_text(Cure.CHECK_PERSON)
            stage.put_up(figure(2, RIGHT_XY))
            named = passer(page, f"Recognised as {NAME}").first
            expect(named).to_contain_text(re.compile(r"Size\d+ pxLight\d+%Angle\d+°Nothing to"))
            expect(passer(page, "Outside the zone")).to_contain_text(re.compile(CLOCK))
            look(page, "walk-test")

            save(service, "preview", False)
            expect(dialog).to_contain_text("Live pictures are switched off")
            expect(dialog.get_by_role("img")).to_have_count(0)
            stage.put_up(figure(4, (560, 200), head_px=34))
            expect(passer(page, "Too small").first).to_contain_text(Cure.ZOOM)
            expect(named).to_contain_text(re.compile(CLOCK))
            look(page, "walk-test-without-picture")
            with client_of(service, admin_key).stream("GET", "/cameras/front/walk-test") as reply:
                news = (json.loads(each[6:]) for each in reply.iter_lines() if each[:5] == "data:")
                told = islice((each for each in news if each["passers"]), 5)
                assert [each["frame"] for each in told] == [None] * 5

            click(page, "Finish")
            wait_until(lambda: redis.pubsub_channels() == [])


def test_the_walk_test_tells_its_caller_who_was_named_and_waits_for_its_camera(
    host, save, camera, stage
):
    start = """async () => {
        const { walkTest } = await import("./console/pages/cameras/walk-test.js");
        window.named = [];
        const element = walkTest("front", new AbortController().signal, (name) => named.push(name));
        document.querySelector("main").replaceChildren(element);
    }"""
    with host.running("run") as service, console(service) as page:
        go(page, "Cameras")
        page.evaluate(start)
        expect(page.get_by_text("Doorpost does not have this camera")).to_be_visible()
        stage.show(2)
        save(service, "cameras.front", {"url": camera.url})
        expect(passer(page, "Recognised as")).to_contain_text("Passing now")
        stage.clear()
        expect(passer(page, "Recognised as")).to_contain_text(re.compile(CLOCK))
        assert page.evaluate("named") == [NAME]


def test_a_picture_has_whole_labels_and_is_marked_while_it_is_stopped(host, save, stage):
    is_sending = threading.Event()
    is_sending.set()

    def film():
        return takewhile(lambda _: is_sending.is_set(), stage())

    host.configure('timezone = "UTC"')
    with (
        closing(SimulatedCamera(film, FPS)) as camera,
        host.running("run") as service,
        console(service) as page,
    ):
        save(service, "cameras.front", {"url": camera.url, "zone": RIGHT_PART})
        go(page, "Cameras")
        click(page, "Watch live: front")
        stage.put_up(figure(2, CORNER_XY))
        dialog = page.get_by_role("dialog")
        live = dialog.get_by_role("img", name=f"In view: {NAME}")
        expect(live).to_be_visible()
        for width in (390, 1360):
            page.set_viewport_size({"width": width, "height": 820})
            wait_until(lambda: page.evaluate(IS_LABEL_INSIDE))
        legend = dialog.get_by_role("list", name="Colours").get_by_role("listitem")
        expect(legend).to_contain_text(
            ["Recognised", "Not recognised", "photo", "Not decided", "Zone"]
        )
        look(page, "preview-edge")

        mark = dialog.get_by_text(re.compile(f"Stopped. This picture is from {CLOCK}"))
        is_sending.clear()
        stopped = datetime.now(UTC)
        expect(mark).to_be_visible()
        shown = time.fromisoformat(re.search(CLOCK, mark.inner_text())[0])
        assert abs(stopped - datetime.combine(stopped.date(), shown, UTC)).total_seconds() < 30
        expect(live).to_have_count(0)
        expect(dialog.locator(".labels")).to_be_empty()
        expect(dialog).to_contain_text(cures.STOPPED)
        expect(state(page, "front")).to_have_text("Down")
        look(page, "preview-stopped")
        is_sending.set()
        expect(live).to_be_visible()
        expect(mark).to_have_count(0)
        expect(dialog.locator(".notice:visible")).to_have_count(0)

        service.process.send_signal(signal.SIGSTOP)
        try:
            expect(mark).to_be_visible()
        finally:
            service.process.send_signal(signal.SIGCONT)
        expect(live).to_be_visible()


def test_each_camera_is_listed_with_its_source_and_true_state(host, redis, save, camera):
    toml = f'[cameras.gate]\nurl = "{camera.url}"\ndirection = "out"\nzone = {RIGHT_PART}\n'
    host.configure(f"{toml}[scenes.vault]\nvotes = 4")
    with host.running("run") as service, console(service) as page:
        save(service, "cameras.vault", {"url": camera.url, "scene": "vault"})
        front = save(service, "cameras.front", {"url": camera.url})
        host.configure(toml)
        service.process.send_signal(signal.SIGHUP)
        go(page, "Cameras")
        expect(state(page, "vault")).to_have_text("Cannot be used")
        expect(card(page, "vault").get_by_role("button")).to_have_text(["Edit", "Remove"])
        expect(state(page, "gate")).to_have_text("Up")
        expect(card(page, "gate")).to_contain_text(
            re.compile("From the file.*going out.*4 corners")
        )
        expect(card(page, "gate").get_by_role("button")).to_have_text(["Watch live", "Walk test"])
        expect(state(page, "front")).to_have_text("Up")

        # A real camera connects too quickly to be seen at it.
        [worker, *_] = [each for each in workers(redis) if each.cameras]
        connecting = {"name": "yard", "lease": "yard@", "up": False, "reason": CONNECTING}
        cameras = [worker.cameras[0].model_copy(update=connecting)]
        slow = worker.model_copy(update={"name": "slow", "cameras": cameras, "offers": []})
        wait_until(lambda: announce(redis, slow) or state(page, "yard").count())
        assert card(page, "yard").inner_text().split()[:2] == ["yard", "Connecting"]
        assert card(page, "yard").locator(".bad").count() == 0
        assert "`" not in page.locator("main").inner_text()
        look(page, "cameras-of-each-kind")

        # The card looks as it did, and must yet act on the new version.
        save(service, "cameras.front", {"url": camera.url, "entrance": "A"}, front["version"])
        for _ in range(2):
            page.wait_for_event("requestfinished", lambda each: each.url.endswith("/settings"))
        click(page, "Edit: front")
        expect(page.get_by_label("Entrance")).to_have_value("A")
        confirm(page, "Cancel")
        click(page, "Remove: front")
        confirm(page, "Remove the camera")
        expect(card(page, "front")).to_have_count(0)
