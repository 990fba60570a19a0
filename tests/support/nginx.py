"""A real nginx on loopback, which runs deploy/nginx.conf in front of a service."""

import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bench.mediamtx import free_port, is_listening
from tests.support.servers import certificate, program
from tests.support.waiting import wait_until

SHIPPED = Path(__file__).parents[2] / "deploy/nginx.conf"
# As Debian's own, with every file in the test's folder.
MAIN = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    gzip on;
    access_log access.log;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    include doorpost.conf;
}
"""


class Proxy(NamedTuple):
    address: str
    certificate: Path


@contextmanager
def nginx(service_address):
    """The service need not be running yet."""
    with TemporaryDirectory(prefix="doorpost-nginx-") as name:
        folder, port = Path(name), free_port()
        key, chain = certificate(folder)
        own = {
            "listen 443": f"listen 127.0.0.1:{port}",
            "doorpost.example": "127.0.0.1",
            "/etc/ssl/certs/doorpost.pem": str(chain),
            "/etc/ssl/private/doorpost.key": str(key),
            "http://127.0.0.1:8350": service_address,
        }
        site = SHIPPED.read_text()
        for shipped, replacement in own.items():
            assert shipped in site
            site = site.replace(shipped, replacement)
        (folder / "doorpost.conf").write_text(site)
        (folder / "nginx.conf").write_text(MAIN)
        command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command) as process:
            try:
                wait_until(lambda: is_listening(port) or process.poll() is not None)
                assert process.poll() is None, "nginx did not start"
                yield Proxy(f"https://127.0.0.1:{port}/door", chain)
            finally:
                process.terminate()
