"""Our HTTP client under the proxies, certificates and logging of real machines."""

import asyncio
import json
import logging
import select
import socket
import ssl
import threading
from base64 import b64decode
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_genesis_eval._models.wire.responses import read_events

from ..support.project import case
from ..support.server import Raw, closed_port, completion


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def at(address):
    return f'provider = "openai"\nname = "m"\nretries = 0\nbase_url = "{address}"'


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
    scheme = "https" if variable.startswith("SSL") else "http"
    project.suite(case("a"), model=at(f"{scheme}://127.0.0.1:{closed_port()}"))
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


def test_neither_the_log_nor_an_error_shows_more_of_a_url_than_the_server(project, server, caplog):
    caplog.set_level(logging.DEBUG)
    for port in (server.server_port, closed_port()):
        project.suite(case("a"), model=at(f"http://me:hunter2@127.0.0.1:{port}/hunter2?k=hunter2"))
        [record] = project.records()
        assert record.passed or f"Cannot reach http://127.0.0.1:{port}" in record.error.message
        assert "hunter2" not in caplog.text + record.model_dump_json()
    assert server.requests[0].headers["authorization"] == "Basic bWU6aHVudGVyMg=="


def test_a_proxy_gets_the_request_unless_no_proxy_names_the_server(project, server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{server.server_port}")
    closed = f"http://127.0.0.1:{closed_port()}"
    project.suite(case("a"), model=at(closed))
    assert project.records()[0].passed
    assert server.requests[0].path == f"{closed}/chat/completions"

    for entry in ("127.0.0.1", "127.0.0.0/8", "*", "http://127.0.0.1"):
        monkeypatch.setenv("NO_PROXY", f"example.com, {entry}")
        assert f"Cannot reach {closed}: " in project.records(mode="live")[0].error.message


@pytest.mark.filterwarnings("error")
def test_a_large_request_goes_to_the_address_as_it_is_written(project, server):
    address = server.url.replace("//", "//me:密码@") + "/a%3Ab/é?to=a%2Fb"
    project.suite(case("a", prompt="word " * 300_000), model=at(address))
    assert project.records()[0].passed
    [seen] = server.requests
    assert seen.path == "/v1/a%3Ab/%C3%A9/chat/completions?to=a%2Fb"
    assert b64decode(seen.headers["authorization"].split()[1]).decode() == "me:密码"


def test_a_reply_that_ends_within_its_headers_is_not_quoted(project):
    def hang_up(listener):
        with listener.accept()[0] as client:
            while b"}" not in client.recv(65536):
                pass
            client.sendall(b"HTTP/1.1 200 OK\r\nset-cookie: hunter2\r\nx: y")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=hang_up, args=(listener,), daemon=True).start()
        project.suite(case("a"), model=at(f"http://127.0.0.1:{listener.getsockname()[1]}"))
        message = project.records()[0].error.message
    assert "broke" in message
    assert "hunter2" not in message


def test_no_cookie_password_or_redirect_is_taken_up(project, server, monkeypatch):
    netrc = project.write("netrc", "machine localhost login me password hunter2")
    monkeypatch.setenv("NETRC", str(netrc))
    first = completion("ok")
    first.headers["set-cookie"] = "session=1"
    replies = iter([first, Raw("", 307, {"location": "/elsewhere"})])
    server.reply = lambda seen: next(replies)
    model = at(f"http://localhost:{server.server_port}")
    project.suite([case("a"), case("b")], "run.concurrency = 1", model)
    assert "answered 307" in project.records()[1].error.message
    assert [{"cookie", "authorization"} & set(one.headers) for one in server.requests] == [
        set(),
        set(),
    ]


@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_servers_certificate_is_checked(project, server, monkeypatch, is_trusted):
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(project.write("ca", authority.cert_pem.bytes())))
    accept = server.get_request

    def accept_with_tls():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    monkeypatch.setattr(server, "get_request", accept_with_tls)
    project.suite(case("a"), model=at(f"https://127.0.0.1:{server.server_port}"))
    [record] = project.records()
    assert record.passed if is_trusted else "certificate verify failed" in record.error.message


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
        response = SimpleNamespace(content=SimpleNamespace(iter_any=chunks))
        return [event async for event in read_events(response)]

    assert asyncio.run(read()) == texts
