"""An erased person is forgotten, and comes back only if someone asks for just that."""

import gc

import httpx2

from doorpost.actions import erasure
from doorpost.demo.footage import orl_photo
from doorpost.service import running
from doorpost.settings import HttpSettings
from doorpost.web import state
from gallery.enrolment.enroller import Enroller
from gallery.people import Person
from tests.support.waiting import wait_until


def test_no_old_file_and_no_open_page_brings_them_back(host, site, redis, key, client_of):
    roster = f"id,name,photo\nana,Ana,{orl_photo(2, 1)}\nbo,Bo,{orl_photo(3, 1)}\n"
    (host.folder / "staff.csv").write_text(roster)
    host("enroll", "--roster", "staff.csv")
    host("people", "erase", "ana", "--yes")
    redis.delete(*redis.keys("doorpost:erased:*"))  # SQL remembers what Redis has lost

    again = host("enroll", "--roster", "staff.csv", orl_photo(2, 2), "--person", "ana", status=1)
    assert again.stdout.count("--allow-erased") == 2
    secret, photo = key("operator"), orl_photo(2, 1).read_bytes()
    with host.running("serve") as service:
        client = client_of(service, secret)
        assert client.patch("/people/ana", json={"name": "Ana"}).status_code == 404
        assert client.post("/people/ana/photos", content=photo).json()["override"] == "allow_erased"
        rows = client.post("/roster", content=roster).json()["people"]
        assert [row["status"] for row in rows] == ["refused", "unchanged"]
        assert site.gallery.person_ids() == {"bo"}

        client.patch("/people/ana?allow_erased=true", json={"name": "Ana"}).raise_for_status()
        assert client.post("/people/ana/photos", content=photo).json()["status"] == "enrolled"


def test_they_leave_the_servers_memory(site, key, monkeypatch, request):
    def kept():
        """An enroller holds everyone's templates. What is older than the service is frozen."""
        gc.collect()
        return [
            each
            for each in gc.get_objects()
            if type(each) is Enroller or (type(each) is Person and each.person_id == "ana")
        ]

    monkeypatch.setattr(state, "KEEP_S", 2)
    request.addfinalizer(gc.unfreeze)
    site.settings = site.settings.model_copy(update={"http": HttpSettings(port=0)})
    options = {"headers": {"Authorization": f"Bearer {key('admin')}"}, "trust_env": False}
    with running(site, None) as service, httpx2.Client(base_url=service.url, **options) as client:
        photo = orl_photo(2, 1).read_bytes()
        client.post("/api/v1/people/ana/photos", content=photo, timeout=60).raise_for_status()
        client.get("/api/v1/today?group=away", timeout=60).raise_for_status()
        erasure.erase(site, "kim", "ana")
        wait_until(lambda: not kept())
