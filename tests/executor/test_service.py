"""The example service, over HTTP on a port of its own."""

import json
import runpy
import socket
import threading
from contextlib import closing
from http.client import HTTPConnection
from queue import Queue
from types import SimpleNamespace

import pytest
import uvicorn
from places import EXAMPLES

import stateward

SERVICE = runpy.run_path(str(EXAMPLES / "service/app.py"))


@pytest.fixture
def service(tmp_path):
    clock, ran = stateward.FakeClock(), Queue()
    actions = dict.fromkeys(("issue_tickets", "free_seats", "refund"), ran.put)
    store = f"sqlite:///{tmp_path / 'holds.db'}"
    with (
        stateward.Executor(SERVICE["DEFINITION"], store, clock=clock, actions=actions) as holds,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        address = listener.getsockname()

        def call(method, path="", by="customer", key=None, seen=None, body=None):
            headers = {"Authorization": f"Bearer {by}-token", "Content-Type": "application/json"}
            headers |= {name: v for name, v in (("Idempotency-Key", key), ("If-Match", seen)) if v}
            with closing(HTTPConnection(*address, timeout=30)) as connection:
                connection.request(method, f"/holds/7{path}", body and json.dumps(body), headers)
                got = connection.getresponse()
                return got.status, got.getheader("ETag"), json.load(got)

        app = SERVICE["create_app"](holds, tick_every=0.01)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            assert call("PUT", body={"seats": 2})[:2] == (201, '"0"')
            yield SimpleNamespace(call=call, clock=clock, ran=ran, holds=holds)
        finally:
            server.should_exit = True
            thread.join()


def test_the_definition_passes_the_check():
    report = stateward.check(SERVICE["DEFINITION"])
    assert (report.ok, report.findings) == (True, ())


def test_creation_can_be_resent_and_is_checked(service):
    hold = {"id": "7", "state": "held", "seats": 2, "deadline": 480}
    assert service.call("PUT", body={"seats": 2}) == (200, '"0"', hold)
    assert service.call("PUT", body={"seats": 3})[0] == 409
    for seats in (0, "2", None):
        assert service.call("PUT", "0", body={"seats": seats})[0] == 400
    assert service.call("PUT", "0", by="provider", body={"seats": 2})[0] == 403
    assert service.call("GET", "0")[0] == 404


def test_a_resent_payment_gets_the_first_answer_and_one_set_of_tickets(service):
    first, second = (service.call("POST", "/events/paid", "provider", "P") for _ in range(2))
    answer = {"outcome": "applied", "state": "confirmed", "replayed": False, "detail": ""}
    assert first == (200, '"1"', answer)
    assert second == (200, '"1"', answer | {"replayed": True})
    assert service.ran.get_nowait().idempotency_key.endswith("issue_tickets")
    assert service.ran.empty()
    moves = [(row["target"], row["by"]) for row in service.call("GET", "/history")[2]]
    assert moves == [("held", None), ("confirmed", "provider")]


def test_each_refusal_has_its_status(service):
    def status(event, *request, **body):
        return service.call("POST", f"/events/{event}", *request, body=body or None)[0]

    assert status("extend", "customer", "a", '"0"') == 200
    assert status("cancel", "customer", "b", '"0"') == 412
    assert status("cancel", "customer", "a", '"1"') == 422
    assert status("cancel", "customer", None, '"1"') == 400
    assert status("cancel", "customer", "c") == 400
    assert status("cancel", "customer", "c", "1") == 400
    assert status("dance", "customer", "c") == 400
    assert status("paid", "nobody", "c") == 401
    assert status("paid", "customer", "c", '"1"') == 403
    assert status("paid", "customer", "d", '"1"', by="provider") == 400
    assert status("cancel", "customer", "e", service.call("GET")[1]) == 200
    assert status("extend", "customer", "f", '"2"') == 409


def test_the_background_tick_frees_seats_and_a_late_payment_is_refunded(service):
    service.clock.advance(480)
    assert service.ran.get(timeout=30).idempotency_key.endswith("free_seats")
    status, _, answer = service.call("POST", "/events/paid", "provider", "P")
    assert (status, answer["state"]) == (200, "expired")
    assert service.ran.get(timeout=30).idempotency_key.endswith("refund")


def test_a_failing_store_is_503_and_its_address_stays_private(service, monkeypatch):
    def fail(id):
        raise stateward.StoreError("cannot use the store at SOMEWHERE")

    monkeypatch.setattr(service.holds, "get", fail)
    status, _, answer = service.call("GET")
    assert status == 503
    assert "SOMEWHERE" not in answer["detail"]
