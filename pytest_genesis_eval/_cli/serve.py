"""`genesis-eval serve` runs the API and the dashboard for one suite."""

import gc
import socket
from argparse import Namespace

from .._production.service import Service
from .._server.app import create_app
from .._server.guard import Tokens, read_origin
from .._util.errors import InputError
from .._util.hosts import is_loopback
from .._util.secrets import read_secret
from .suites import one_suite

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def run(options: Namespace) -> int:
    """Serves until the process is told to stop, and gives the exit status."""
    import uvicorn

    tokens = _read_tokens(options.host)
    origins = [read_origin(written) for written in options.allow_origin]
    suite = one_suite(options.suite)
    app = create_app(Service(suite.root, suite), tokens, origins)

    listener = _listen(options.host, options.port)
    port = listener.getsockname()[1]  # with `--port 0`, the system has chosen it
    print(f"Serving {suite.name} at {_url(options.host, port)}", flush=True)

    # Without this, each full collection walks all the modules, while requests wait.
    gc.freeze()
    # Reading a large run makes a million objects, which the default would walk again and again.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    config = uvicorn.Config(app, log_level="warning", ws="none")
    uvicorn.Server(config).run([listener])
    return 0


def _read_tokens(host: str) -> Tokens:
    """Reads the tokens from the environment, and refuses those that would leave records open."""
    tokens = Tokens(full=read_secret("GENESIS_TOKEN"), editor=read_secret("GENESIS_EDITOR_TOKEN"))
    needs_full_token = bool(tokens.editor) or not is_loopback(host)
    if needs_full_token and not tokens.full:
        raise InputError(
            "set GENESIS_TOKEN: without it, anyone who can connect can read every record."
        )
    if tokens.full and tokens.full == tokens.editor:
        raise InputError("GENESIS_EDITOR_TOKEN must differ from GENESIS_TOKEN.")
    return tokens


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if _is_ipv6(host) else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"cannot listen on {host}:{port}: {error}. Choose another --port."
        ) from None
    # Connections inherit this; without it, each response waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, port: int) -> str:
    if _is_ipv6(host):
        return f"http://[{host}]:{port}"
    return f"http://{host}:{port}"


def _is_ipv6(host: str) -> bool:
    return ":" in host
