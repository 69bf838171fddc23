"""Catches urllib3's requests, which are also those of `requests` and boto3."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

from ..recording import HttpResponse
from .capture import Received, Rewritten
from .ownership import current_owner, owned_by
from .requests import ModelRequest


def _recognised(pool: Any, url: str, body: Any, headers: Any) -> ModelRequest | None:
    if url.startswith("/"):  # A proxy is given the whole address.
        host = f"[{pool.host}]" if ":" in pool.host else pool.host
        port = "" if pool.port in (None, 80, 443) else f":{pool.port}"
        url = f"{pool.scheme}://{host}{port}{url}"
    sent = {_text(name): _text(value) for name, value in (headers or pool.headers).items()}
    return ModelRequest.recognised(
        url, sent, body.getvalue() if isinstance(body, BytesIO) else body
    )


def _text(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _unread(status: int, headers: Any, body: bytes, **options: Any) -> Any:
    """Makes a response whose body, which is already decoded, has yet to be read."""
    from urllib3 import HTTPHeaderDict, HTTPResponse

    headers = HTTPHeaderDict(headers)
    headers.discard("content-encoding")
    headers.discard("transfer-encoding")
    headers["content-length"] = str(len(body))
    return HTTPResponse(BytesIO(body), headers, status, **options)


def pool_urlopen(urlopen: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps `HTTPConnectionPool.urlopen`, through which every request goes."""

    def open_or_replay(
        pool: Any,
        method: str,
        url: str,
        body: Any = None,
        headers: Any = None,
        *more: Any,
        **options: Any,
    ) -> Any:
        owner = current_owner()
        known = _recognised(pool, url, body, headers) if owner and method == "POST" else None
        if not owner or not known:
            return urlopen(pool, method, url, body, headers, *more, **options)
        reading = {"preload_content": options.get("preload_content", True), "request_url": url}

        def send(rewritten: Rewritten) -> Received:
            whole = options | {"preload_content": True, "decode_content": True}
            whole["release_conn"] = True
            sent = url, body, headers
            if rewritten:
                from urllib3.util import parse_url

                target = parse_url(rewritten.url).request_uri if url[0] == "/" else rewritten.url
                sent = target, rewritten.content, rewritten.headers_to_send
            live = urlopen(pool, method, *sent, *more, **whole)
            source = live._original_response  # `requests` takes its cookies from there.
            same = {"reason": live.reason, "retries": live.retries, "original_response": source}
            data = live.data or b""
            again = _unread(live.status, live.headers, data, **same, **reading)
            is_real = type(source).__module__ in ("http.client", "botocore.awsrequest")
            return Received(live.status, live.headers, data, is_real, again)

        with owned_by(None):
            answer = owner.capture.answer_blocking(known, owner.carrier, send)
        if isinstance(answer, HttpResponse):
            return _unread(answer.status, answer.all_headers, answer.content, **reading)
        return answer

    return open_or_replay
