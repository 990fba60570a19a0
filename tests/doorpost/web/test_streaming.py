"""A report over HTTP: it begins before it is made, and a part never passes for the whole."""

import socket
import threading

import httpx2
import pytest

from doorpost.web.api import streaming
from records.errors import RecordsError
from records.payroll import ledger
from records.reports.person_rows import PersonRows
from tests.support.served import served

MARCH = "reports/days?from=2026-03-01&to=2026-03-31&format=csv"


@pytest.fixture
def api(firm, monkeypatch):
    """Each of two people is a batch, and each batch is sent at once."""
    for who in ("ana", "bo"):
        firm.hires("day", who)
    monkeypatch.setattr(ledger, "BATCH_DAYS", 1)
    monkeypatch.setattr(streaming, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(streaming, "HOLD_S", 600)
    with served(firm.host) as client_of:
        yield client_of("payroll", "viewer")


def before_the_batch_of(who, monkeypatch, job):
    real = PersonRows.of

    def of(self, kinds):
        if self.ledger.people[0].person_id == who:
            job()
        return real(self, kinds)

    monkeypatch.setattr(PersonRows, "of", of)


def fail():
    raise RecordsError("It broke.")


def test_the_first_rows_arrive_before_the_last_are_made(api, monkeypatch):
    has_arrived, content = threading.Event(), b""
    before_the_batch_of("bo", monkeypatch, lambda: has_arrived.wait(30) or fail())
    with api.stream("GET", MARCH) as reply:
        for chunk in reply.iter_bytes():
            content += chunk
            has_arrived.set()
    assert len(content.splitlines()) == 1 + 2 * 31


def test_an_early_failure_has_a_status(api, monkeypatch):
    before_the_batch_of("ana", monkeypatch, fail)
    reply = api.get(MARCH)
    assert (reply.status_code, reply.json()) == (409, {"detail": "It broke."})


def test_a_later_failure_is_no_whole_file(api, monkeypatch):
    before_the_batch_of("bo", monkeypatch, fail)
    with pytest.raises(httpx2.RemoteProtocolError, match="incomplete"):
        api.get(MARCH)
    # A proxy may speak HTTP/1.0, in which a cut looks like the end.
    url = api.base_url
    with socket.create_connection((url.host, url.port)) as proxy, proxy.makefile("rb") as answer:
        key = api.headers["Authorization"]
        proxy.sendall(f"GET {url.path}{MARCH} HTTP/1.0\r\nAuthorization: {key}\r\n\r\n".encode())
        assert b" 409 " in answer.readline()


@pytest.mark.parametrize("chunk", [b"", b"more"], ids=["leaves", "stalls"])
def test_the_work_ends_without_the_client(api, monkeypatch, chunk):
    has_ended = threading.Event()

    def endless(*arguments, shared):
        write = arguments[-1]
        try:
            write(b"first" * 1000)
            while True:
                write(chunk * 1000)
        finally:
            has_ended.set()

    monkeypatch.setattr("doorpost.actions.reporting.write_report", endless)
    monkeypatch.setattr(streaming, "STALLED_S", 0.2)
    with api.stream("GET", MARCH):
        assert not chunk or has_ended.wait(30)
    assert has_ended.wait(30)
