"""Downloads, against a local stand-in for the hub."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from doorpost.demo.footage import orl_photo


@pytest.fixture
def hub(doorpost, engine):
    manifest = engine.pack.manifest
    files = {
        f"/{each.hub.repository}/resolve/{each.hub.revision}/{each.hub.path}": (each, path)
        for each, path in (
            (manifest.detector, engine.pack.detector_path),
            (manifest.embedder, engine.pack.embedder_path),
        )
    }

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if self.path not in files or not server.serving:
                return self.send_error(404)
            weights, path = files[self.path]
            self.send_response(200)
            self.send_header("X-Repo-Commit", weights.hub.revision)
            self.send_header("ETag", f'"{weights.sha256}"')
            self.send_header("Content-Length", str(path.stat().st_size))
            return self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            if self.path in files and server.serving:
                server.downloads += 1
                self.wfile.write(server.tamper(files[self.path][1].read_bytes()))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.serving, server.downloads, server.tamper = True, 0, bytes
        threading.Thread(target=server.serve_forever, daemon=True).start()
        del doorpost.env["DOORPOST_MODELS_DIR"]
        doorpost.env.pop("HF_HUB_OFFLINE", None)
        doorpost.env |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(doorpost.folder / "hub"),
            "no_proxy": "127.0.0.1",
        }
        yield server
        server.shutdown()


def test_models_are_downloaded_once(doorpost, hub):
    assert "enrolled" in doorpost("enroll", orl_photo(1, 1)).stdout
    hub.serving = False
    assert "unchanged" in doorpost("enroll", orl_photo(1, 1)).stdout
    assert hub.downloads == 2


def test_a_download_with_another_checksum_is_never_used(doorpost, hub):
    hub.tamper = lambda content: content[:-1] + bytes([content[-1] ^ 1])
    assert "SHA-256" in doorpost("enroll", orl_photo(1, 1), status=1).stderr


def test_missing_models_are_named_with_their_source_and_the_setting(doorpost, hub, engine):
    hub.serving = False
    message = doorpost("enroll", orl_photo(1, 1), status=1).stderr
    for weights in (engine.pack.manifest.detector, engine.pack.manifest.embedder):
        assert weights.file in message
        assert weights.hub.repository in message
    assert "DOORPOST_MODELS_DIR" in message
