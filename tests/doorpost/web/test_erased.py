"""An erased person comes back only if someone asks for just that."""

from doorpost.demo.footage import orl_photo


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
