"""Adding, changing and removing a camera in Chromium."""

import re
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

from bench.mediamtx import free_port
from doorpost.demo.footage import FPS
from doorpost.demo.rtsp import SimulatedCamera
from tests.support.browser import checked_page, click, confirm, go, look
from tests.support.cameras import digest
from tests.support.onvif import onvif_device
from tests.support.waiting import wait_until

pytestmark = pytest.mark.long

USERNAME, PASSWORD = "viewer", "hunter#2"


@pytest.fixture
def locked_camera(stage):
    with closing(SimulatedCamera(stage, FPS, session=digest(USERNAME, PASSWORD))) as simulated:
        yield simulated


@contextmanager
def cameras_page(browser, service):
    link = wait_until(lambda: re.search(r"http\S+#/welcome/\S+", service.log))[0]
    with checked_page(browser, link.partition("#")[0]) as page:
        page.goto(link)
        for label in ("Password", "Type it again"):
            page.get_by_label(label).fill("correct horse")
        page.keyboard.press("Enter")
        expect(page.get_by_role("navigation")).to_be_visible()
        go(page, "Cameras")
        yield page


def stored(admin):
    settings = admin.get("/settings").json()["settings"]
    return next((each for each in settings if each["name"].startswith("cameras.")), None)


def point(page, x, y):
    """Where those fractions of the picture are on the screen."""
    picture = page.get_by_role("img", name="The camera's picture")
    picture.scroll_into_view_if_needed()
    box = picture.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def drag_with_mouse(page, start, end):
    page.mouse.move(*point(page, *start))
    page.mouse.down()
    page.mouse.move(*point(page, *end), steps=3)
    page.mouse.up()


def drag_with_finger(page, start, end):
    screen = page.context.new_cdp_session(page)
    for kind, places in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
        points = [dict(zip("xy", point(page, *each), strict=True)) for each in places]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def is_near(zone, expected):
    return [pytest.approx(corner, abs=0.01) for corner in expected] == zone


def test_from_a_host_and_a_login_to_a_watched_camera_with_a_zone(
    host, browser, locked_camera, stage, key, client_of
):
    stage.show(2)
    streams = {"<b>Main</b>": locked_camera.url, "Small": f"rtsp://127.0.0.1:{free_port()}/"}
    with (
        onvif_device((USERNAME, PASSWORD), streams) as device,
        host.running("run") as service,
        cameras_page(browser, service) as page,
    ):
        click(page, "Add a camera")
        page.get_by_label("Camera's address").fill(device.address)
        page.get_by_label("Username").fill(USERNAME)
        page.get_by_label("Password").fill("typo")
        click(page, "Find the camera")
        expect(page.get_by_role("alert")).to_contain_text("password was refused")
        look(page, "camera-find")
        page.get_by_label("Password").fill(PASSWORD)
        click(page, "Find the camera")

        choice = page.get_by_role("combobox", name="Stream")
        choice.select_option("Small, 640 by 480")
        click(page, "Show the picture")
        expect(page.get_by_role("alert")).to_contain_text("Connection refused. If the camera is")
        look(page, "camera-streams")
        choice.select_option(index=0)
        click(page, "Show the picture")
        for figure in ("H.264", "640 \u00d7 480", "15 frames a second", "Every 1 s"):
            expect(page.get_by_role("dialog").get_by_text(figure, exact=True)).to_be_visible()

        page.get_by_label("Name", exact=True).fill("Front door")
        page.mouse.click(*point(page, 0.5, 0.5))
        click(page, "Save the camera")
        expect(page.get_by_role("alert")).to_contain_text("The zone encloses nothing")
        click(page, "Clear the zone")
        drag_with_mouse(page, (0.2, 0.1), (0.7, 0.8))
        drag_with_finger(page, (0.7, 0.8), (0.8, 0.9))
        page.mouse.click(*point(page, 0.1, 0.5))
        page.keyboard.press("ArrowLeft")
        look(page, "camera-picture")
        page.get_by_label("Direction of the people it sees").select_option("In")
        page.get_by_text("Entrance and access rules").click()
        click(page, "Add an access rule")
        page.keyboard.type("staff, guards")
        page.get_by_label("From", exact=True).fill("08:00")
        page.get_by_label("Sun", exact=True).uncheck()
        confirm(page, "Save the camera")

        service.await_cameras()
        setting = stored(client_of(service, key("admin")))
        zone = setting["value"].pop("zone")
        assert is_near(zone, [[0.2, 0.1], [0.7, 0.1], [0.8, 0.9], [0.2, 0.8], [0.08, 0.5]])
        days = ["mon", "tue", "wed", "thu", "fri", "sat"]
        rule = {"groups": ["staff", "guards"], "start": "08:00", "days": days}
        value = {"url": locked_camera.url, "username": USERNAME, "direction": "in"}
        assert setting["value"] == value | {"access": [rule]}
        assert "hunter" not in page.content() + service.log


def test_by_make_then_turned_then_changed_while_offline_then_removed(
    host, browser, locked_camera, key, client_of
):
    def edit():
        click(page, "Edit: side")
        expect(page.get_by_role("heading", name="Edit the camera side")).to_be_visible()

    with host.running("serve") as service, cameras_page(browser, service) as page:
        admin = client_of(service, key("admin"))
        click(page, "Add a camera")
        page.get_by_label("Camera's address").fill(locked_camera.url.split("/")[2])
        for text in (USERNAME, PASSWORD):
            page.keyboard.press("Tab")
            page.keyboard.type(text)
        page.keyboard.press("Enter")
        page.get_by_role("combobox", name="Make").select_option("Hikvision, Annke")
        look(page, "camera-makes")
        click(page, "Show the picture")
        page.get_by_label("Name", exact=True).fill("side")
        confirm(page, "Save the camera")
        setting = stored(admin)
        assert setting["value"]["url"].endswith("/Streaming/Channels/101")
        unshown = {"aspect": 1.5, "access": [{"groups": ["staff"], "end": "18:00"}]}
        body = {"value": setting["value"] | unshown, "version": setting["version"]}
        admin.put("/settings/cameras.side", json=body).raise_for_status()

        page.reload()
        edit()
        click(page, "Rotate")
        expect(page.get_by_text("480 \u00d7 720")).to_be_visible()
        click(page, "Change the address or login")
        expect(page.get_by_label("Password")).to_have_value("")
        page.get_by_label("Stream's address").fill(f"rtsp://127.0.0.1:{free_port()}/")
        click(page, "Show the picture")
        expect(page.get_by_text("Type the password again")).to_be_visible()
        page.get_by_label("Stream's address").fill(locked_camera.url)
        confirm(page, "Show the picture")
        locked_camera.close()
        expect(page.get_by_text("The picture has stopped")).to_be_visible()
        click(page, "Save the camera")
        expect(page.get_by_text("cannot be saved yet")).to_be_visible()
        look(page, "camera-stopped")
        click(page, "Cancel")
        assert stored(admin)["value"] == body["value"]

        edit()
        expect(page.get_by_text("There is no picture")).to_be_visible()
        page.get_by_label("Counts for attendance").uncheck()
        look(page, "camera-offline")
        confirm(page, "Save the camera")
        assert stored(admin)["value"] == body["value"] | {"attendance": False}
        assert stored(admin)["has_password"]

        page.reload()
        click(page, "Remove: side")
        confirm(page, "Remove the camera")
        assert stored(admin) is None


def test_a_full_address_is_tried_at_once_and_its_zone_turns_with_the_picture(
    host, browser, locked_camera, key, client_of
):
    with host.running("serve") as service, cameras_page(browser, service) as page:
        click(page, "Add a camera")
        page.get_by_label("Camera's address").fill(
            locked_camera.url.replace("//", f"//{USERNAME}:{PASSWORD}@")
        )
        page.keyboard.press("Enter")
        page.get_by_label("Name", exact=True).fill("side")
        click(page, "Add a zone")
        page.keyboard.press("Delete")
        click(page, "Rotate")
        assert "hunter" not in page.content()
        confirm(page, "Save the camera")
        setting = stored(client_of(service, key("admin")))
    assert setting["has_password"]
    assert setting["value"]["rotation"] == 90
    assert is_near(setting["value"]["zone"], [[0.9, 0.8], [0.1, 0.8], [0.1, 0.2]])
