"""Our HTTP client under the proxies, certificates and logging of real machines."""

import asyncio
import json
import logging
import select
import socket
import threading
from contextlib import contextmanager

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_genesis_eval._models.wire.responses import read_events

from ..support.project import case
from ..support.server import closed_port


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@contextmanager
def socks_proxy(port):
    """Serves one connection, which it passes on to this port of loopback."""
    asked = []

    def serve(listener):
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as model:
            client.recv(100)
            client.sendall(b"\5\0")
            asked.append(int.from_bytes(client.recv(100)[-2:]))
            client.sendall(b"\5\0\0\1" + bytes(6))
            while data := (ready := select.select([client, model], [], [])[0][0]).recv(65536):
                (model if ready is client else client).sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        yield f"socks5://127.0.0.1:{listener.getsockname()[1]}", asked


def test_a_socks_proxy_is_used(project, server, monkeypatch):
    project.suite(case("a"))
    with socks_proxy(server.server_port) as (address, asked):
        monkeypatch.setenv("ALL_PROXY", address)
        assert project.records()[0].passed
    assert asked == [server.server_port]


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("ALL_PROXY", "socks://me:hunter2@127.0.0.1:PORT", "The proxy in ALL_PROXY cannot be used"),
        ("http_proxy", "http://me:hunter2@127.0.0.1:PORT", "through the proxy in http_proxy"),
        ("ALL_PROXY", "socks5://127.0.0.1:PORT", "through the proxy in ALL_PROXY"),
        ("SSL_CERT_FILE", "gone.pem", "certificates of SSL_CERT_FILE"),
        ("SSL_CERT_FILE", __file__, "certificates of SSL_CERT_FILE"),
    ],
)
def test_a_bad_environment_stops_the_run_and_is_named(
    project, monkeypatch, variable, value, message
):
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.setenv(variable, value.replace("PORT", str(closed_port())))
    project.suite(case("a"))
    error = project.records()[0].error
    assert error.stops_run
    assert message in error.message
    assert "hunter2" not in error.message


def test_a_proxy_that_speaks_another_protocol_is_named(project, server, monkeypatch):
    def hang_up(listener):
        with listener.accept()[0] as client:
            client.recv(100)
            client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=hang_up, args=(listener,), daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        project.suite(case("a"))
        assert "through the proxy in ALL_PROXY" in project.records()[0].error.message


def test_the_log_shows_only_the_server_of_our_calls(project, server, caplog):
    caplog.set_level(logging.DEBUG)
    address = server.url.replace("//", "//me:hunter2@") + "/hunter2?key=hunter2"
    project.suite(case("a"), model=f'provider = "openai"\nname = "m"\nbase_url = "{address}"')
    assert project.records()[0].passed
    assert f"POST http://127.0.0.1:{server.server_port} " in caplog.text
    assert "hunter2" not in caplog.text

    httpx2.post(f"{server.url}/the-users-own")
    assert "the-users-own" in caplog.text


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    texts=st.lists(st.text("a你\u2028\u2029\x85\n"), max_size=4),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    size=st.integers(1, 20),
)
def test_events_are_read_whole_wherever_the_stream_is_cut(texts, line_end, size):
    events = [f"data: {json.dumps(text, ensure_ascii=False)}" for text in texts]
    stream = (2 * line_end).join(["event: ping", *events]).encode()

    async def chunks():
        for start in range(0, len(stream), size):
            yield stream[start : start + size]

    async def read():
        return [event async for event in read_events(httpx2.Response(200, content=chunks()))]

    assert asyncio.run(read()) == texts
