"""A camera's substream in the console, and the advice on saving processor time."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from doorpost.demo.footage import FPS
from doorpost.demo.rtsp import SimulatedCamera
from stream.worker.status import announce, workers
from tests.doorpost.web.test_console_camera_editor import PASSWORD, USERNAME, cameras_page, stored
from tests.support.browser import click, confirm, look
from tests.support.cameras import digest
from tests.support.onvif import onvif_device
from tests.support.waiting import wait_until

pytestmark = pytest.mark.long

SAVING = "Set the camera to a <b>variable</b> bit rate, or give it a substream."


class WithFewPaths(digest(USERNAME, PASSWORD)):
    def answer(self, method, headers):
        if method == "DESCRIBE" and self.url.rpartition("/")[2] not in ("door", "small", "stream1"):
            self.reply(headers, "404 Not Found", "Server: test")
            return False
        return super().answer(method, headers)

    def setup(self):
        super().setup()
        self.url = self.rfile.peek().split()[1].decode()


def test_only_a_substream_that_opens_is_filled_in_or_saved(
    host, browser, stage, redis, key, client_of
):
    with (
        closing(SimulatedCamera(stage, FPS, session=WithFewPaths)) as camera,
        onvif_device((USERNAME, PASSWORD), {"Main": camera.url}) as device,
        host.running("serve") as service,
        cameras_page(browser, service) as page,
    ):
        admin, origin = client_of(service, key("admin")), camera.url.removesuffix("/door")
        device.streams["Small"], device.pictures["Small"] = f"{origin}/small", ("sensor", 320, 240)
        field = page.get_by_label("Substream (optional)")
        click(page, "Add a camera")
        page.get_by_label("Camera's address").fill(device.address)
        page.get_by_label("Username").fill(USERNAME)
        page.get_by_label("Password").fill(PASSWORD)
        click(page, "Find the camera")
        click(page, "Show the picture")
        expect(field).to_have_value(f"{origin}/small")
        expect(page.get_by_role("img", name="The substream's picture")).to_be_visible()
        page.get_by_label("Name", exact=True).fill("front")
        field.scroll_into_view_if_needed()
        look(page, "camera-substream")
        confirm(page, "Save the camera")
        assert stored(admin)["value"]["substream"] == f"{origin}/small"

        with host.running("worker"):
            worker = wait_until(
                lambda: next((w for w in workers(redis) if w.cameras and w.cameras[0].up), None)
            )
        status = worker.cameras[0].model_copy(update={"quiet_by": "decoding", "saving": SAVING})
        worker = worker.model_copy(update={"cameras": [status]})
        wait_until(lambda: announce(redis, worker) or page.get_by_text(SAVING).count())
        redis.persist(f"doorpost:workers:{worker.name}")
        expect(page.get_by_text("Looks at the main stream all the time")).to_be_visible()
        look(page, "cameras-saving")
        assert f"To save processor time on front: {SAVING}" in host("status").stdout

        click(page, "Edit: front")
        field.fill(f"{origin}/typo")
        click(page, "Save the camera")
        expect(page.get_by_role("alert")).to_contain_text("The substream cannot be used")
        click(page, "Change the address or login")
        page.get_by_label("Stream's address").fill(f"{origin}/stream1")
        confirm(page, "Show the picture")
        click(page, "Find or try the substream")  # this make's is /stream2, which does not open
        expect(page.get_by_text("Doorpost found no substream")).to_be_visible()
        expect(field).to_have_value("")
        confirm(page, "Save the camera")
        assert stored(admin)["value"] == {"url": f"{origin}/stream1", "username": USERNAME}
