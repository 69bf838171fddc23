"""The one HTTP client. It follows the machine's proxies and certificates.

It follows no redirect and keeps no cookie, and its messages name no more of a URL than the server.
A replay never imports it.
"""

import os
import re
import ssl
import sys
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cached_property, lru_cache
from io import BytesIO
from ipaddress import ip_address, ip_network
from string import punctuation
from typing import Any
from urllib.parse import quote, unquote, urlsplit, urlunsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from ..._util.environment import current_environment
from ..._util.errors import NoMeasurement
from ..call import TransientFault
from .responses import excerpt, server_name

# `model.timeout` is the limit that counts.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=10)
_LONGEST_HEADER = 2**16
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
_ANY_URL = re.compile(r"\w+://\S+")


class Client:
    """Sends requests from one event loop. Each fault is raised as a `NoMeasurement`."""

    def __init__(
        self, headers: Mapping[str, str] | None = None, *, is_direct: bool = False
    ) -> None:
        """Every request has these `headers`. One that `is_direct` goes through no proxy."""
        self._headers = headers or {}
        self._is_direct = is_direct
        self._sessions: dict[URL, aiohttp.ClientSession] = {}

    async def close(self) -> None:
        """Closes the connections."""
        while self._sessions:
            await self._sessions.popitem()[1].close()

    @asynccontextmanager
    async def exchange(
        self, method: str, url: str, body: bytes | None, headers: Mapping[str, str]
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Sends a request, and gives its response before that is read."""
        try:
            async with await self._send(method, url, body, headers) as response:
                yield response
        except aiohttp.ClientError as error:
            message = f"The connection to {server_name(url)} broke: {_cause(error)}"
            raise TransientFault(message) from None

    async def _send(
        self, method: str, url: str, body: bytes | None, headers: Mapping[str, str]
    ) -> aiohttp.ClientResponse:
        sent = {**self._headers, **headers}
        try:
            server, whole, login = _parts_of(url)
            if login:
                sent["authorization"] = f"Basic {b64encode(login.encode()).decode()}"
            return await self._session_for(server).request(
                method,
                whole,
                data=None if body is None else BytesIO(body),
                headers=sent,
                allow_redirects=False,
            )
        except _unreachable() as error:
            names = "" if self._is_direct else _proxy_variables(server)
            way = f" through the proxy in {names}" if names else ""
            message = f"Cannot reach {server_name(url)}{way}: {_cause(error)}"
            raise TransientFault(message, "unreachable") from None
        except (ValueError, aiohttp.NonHttpUrlClientError) as error:
            message = (
                f"Cannot send the request ({type(error).__name__}). Check the URL and headers."
            )
            raise NoMeasurement(message, stops_run=True) from None

    def _session_for(self, server: URL) -> aiohttp.ClientSession:
        if server not in self._sessions:
            self._sessions[server] = self._new_session(server)
        return self._sessions[server]

    def _new_session(self, server: URL) -> aiohttp.ClientSession:
        # aiohttp's own `trust_env` would also send the passwords in `.netrc`, and knows no SOCKS.
        proxy = None if self._is_direct else _proxy_for(server)
        options: dict[str, Any] = {"limit": 0}
        if server.scheme == "https" or (proxy and proxy.scheme == "https"):
            options["ssl"] = self._certificates
        if proxy and proxy.scheme.startswith("socks"):
            from aiohttp_socks import ProxyConnector

            socks, proxy = str(proxy.with_scheme("socks5")), None
            connector: aiohttp.TCPConnector = ProxyConnector.from_url(socks, rdns=True, **options)
        else:
            connector = aiohttp.TCPConnector(**options)
        return aiohttp.ClientSession(
            connector=connector,
            proxy=proxy,
            timeout=_TIMEOUT,
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=["content-type"],
            max_field_size=_LONGEST_HEADER,
        )

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
        # On Linux, truststore would read OpenSSL's file again for each connection.
        if not (file or folder or (sys.platform == "linux" and ssl.get_default_verify_paths()[0])):
            import truststore

            return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            return ssl.create_default_context(cafile=file or None, capath=folder or None)
        except OSError as error:
            raise NoMeasurement(
                f"The certificates of SSL_CERT_FILE cannot be loaded: {error.strerror or error}. "
                "Set it to a file of PEM certificates, or unset it.",
                stops_run=True,
            ) from None


@lru_cache(maxsize=16)
def _parts_of(url: str) -> tuple[URL, URL, str | None]:
    """Returns a URL's server, the URL as it is sent, and its `user:password`."""
    parts = urlsplit(url)
    server = URL(url).origin()
    # What is quoted already stays as it is, since a signature may cover it.
    path = quote(urlunsplit(("", "", parts.path, parts.query, "")), safe=punctuation)
    has_login = parts.username or parts.password
    login = unquote(f"{parts.username}:{parts.password or ''}") if has_login else None
    return server, URL(f"{server}{path}", encoded=True), login


def _unreachable() -> tuple[type[Exception], ...]:
    """These errors say that no connection was made."""
    from aiohttp_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError

    return (
        aiohttp.ClientConnectorError,
        aiohttp.ConnectionTimeoutError,
        aiohttp.ClientHttpProxyError,
        ProxyConnectionError,
        ProxyError,
        ProxyTimeoutError,
    )


def _cause(error: Exception) -> str:
    """aiohttp's messages quote URLs and headers, which may hold a key."""
    said = str(error)
    if isinstance(error, aiohttp.ServerDisconnectedError):
        said = "the server hung up"
    elif isinstance(error, aiohttp.ClientHttpProxyError):
        said = f"{error.status} {error.message}"
    elif isinstance(error, aiohttp.ClientResponseError):
        said = "its answer is no valid HTTP"
    return excerpt(_ANY_URL.sub("...", said)) or type(error).__name__


def _is_exempt(server: URL, no_proxy: str) -> bool:
    """Beside the names that urllib knows, NO_PROXY may list networks, URLs and `*`."""
    for entry in no_proxy.replace(",", " ").split():
        with suppress(ValueError):
            if entry == "*" or ("://" in entry and URL(entry).host == server.host):
                return True
            if ip_address(server.host or "") in ip_network(entry.strip("[]"), strict=False):
                return True
    return bool(proxy_bypass(f"{server.host}:{server.port}"))


def _written_proxy(server: URL) -> str | None:
    proxies = getproxies()
    written = proxies.get(server.scheme) or proxies.get("all")
    return written if written and not _is_exempt(server, proxies.get("no", "")) else None


def _proxy_variables(server: URL) -> str:
    """Names where this server's proxy is set, if it has one. The value may hold a password."""
    if _written_proxy(server) is None:
        return ""
    variables = (f"{server.scheme.upper()}_PROXY", "ALL_PROXY")
    names = [
        name for name, value in current_environment().items() if value and name.upper() in variables
    ]
    return " or ".join(names) or "the system settings"


def _proxy_for(server: URL) -> URL | None:
    written = _written_proxy(server)
    if written is None:
        return None
    with suppress(ValueError):
        proxy = URL(written if "://" in written else f"http://{written}")
        if proxy.scheme in _PROXY_SCHEMES and proxy.host and proxy.port:
            return proxy
    raise NoMeasurement(
        f"The proxy in {_proxy_variables(server)} cannot be used. "
        "Write it as http://HOST:PORT or socks5://HOST:PORT, or unset it.",
        stops_run=True,
    )
