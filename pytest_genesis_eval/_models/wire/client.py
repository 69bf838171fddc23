"""Makes the HTTP client of our own calls, under the machine's proxies and certificates."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ..._util.errors import NoMeasurement
from ..._util.secrets import redact

if TYPE_CHECKING:
    import httpx2

_CONNECT_SECONDS = 10
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_own_request: ContextVar[bool] = ContextVar("genesis_own_request", default=False)


def server_name(url: str) -> str:
    """Returns the server's name for a message. The rest of a URL may hold a key."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return redact(f"{parts.scheme}://{host}")


def _names_set(variables: tuple[str, ...]) -> list[str]:
    """Returns those of the variables that are set. Their values may hold a password."""
    return [name for name, value in os.environ.items() if value and name.upper() in variables]


def proxy_note(url: str) -> str:
    """Returns words that name the proxy's variables, if a request to this URL goes through one."""
    from urllib.request import proxy_bypass

    parts = urlsplit(url)
    names = _names_set((f"{parts.scheme.upper()}_PROXY", "ALL_PROXY"))
    if not names or proxy_bypass(parts.hostname or ""):
        return ""
    return f" through the proxy in {' or '.join(names)}"


def _log_only_the_server(record: logging.LogRecord) -> bool:
    """The client logs each URL, and pytest puts its log into reports and JUnit files."""
    import httpx2

    if _own_request.get() and isinstance(record.args, tuple):
        record.args = tuple(
            server_name(str(one)) if isinstance(one, httpx2.URL) else one for one in record.args
        )
    return True


def _is_not_of_an_own_request(record: logging.LogRecord) -> bool:
    return not _own_request.get()


def keep_own_requests_out_of(*logger_names: str) -> None:
    """Drops what these loggers say of our own requests, for an SDK that logs its credentials."""
    for name in logger_names:
        logging.getLogger(name).addFilter(_is_not_of_an_own_request)


@contextmanager
def as_own_request() -> Iterator[None]:
    """Keeps the URL of a request that is sent inside this block out of the log."""
    token = _own_request.set(True)
    try:
        yield
    finally:
        _own_request.reset(token)


def new_client(headers: Mapping[str, str]) -> "httpx2.AsyncClient":
    """Makes a client. Raises NoMeasurement if the environment does not allow one."""
    import httpx2

    logging.getLogger("httpx2").addFilter(_log_only_the_server)
    try:
        return httpx2.AsyncClient(
            headers={header.encode(): value.encode() for header, value in headers.items()},
            # run.concurrency and model.timeout are the limits that count.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        )
    except OSError as error:
        source = " or ".join(_names_set(_CERTIFICATE_VARIABLES)) or "this machine"
        problem = f"The certificates of {source} cannot be loaded: {error.strerror or error}."
        remedy = "Set SSL_CERT_FILE to a file of PEM certificates, or unset it."
    except (ValueError, httpx2.InvalidURL):
        names = _names_set((*_PROXY_VARIABLES, "NO_PROXY"))
        problem = f"The proxy in {' or '.join(names) or 'the system settings'} cannot be used."
        remedy = "Write it as http://HOST:PORT or socks5://HOST:PORT, or unset it."
    raise NoMeasurement(f"{problem} {remedy}", stops_run=True)
