"""`genesis-eval serve`."""

import gc
import socket
from argparse import Namespace

from .._production.server.app import create_app
from .._production.server.guard import Tokens, is_loopback
from .._production.service import Service
from .._util.errors import InputError
from .._util.secrets import read_secret
from .suites import one_suite


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"cannot listen on {host}:{port}: {error}. Choose another --port."
        ) from None
    # Connections inherit this; without it, each response waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(options: Namespace) -> int:
    import uvicorn

    tokens = Tokens(read_secret("GENESIS_TOKEN"), read_secret("GENESIS_EDITOR_TOKEN"))
    if not tokens.full and (tokens.editor or not is_loopback(options.host)):
        raise InputError(
            "set GENESIS_TOKEN: without it, anyone who can connect can read every record."
        )
    if tokens.full and tokens.full == tokens.editor:
        raise InputError("GENESIS_EDITOR_TOKEN must differ from GENESIS_TOKEN.")
    suite = one_suite(options.suite)
    app = create_app(Service(suite.root, suite), tokens)
    listener = _listen(options.host, options.port)
    host = f"[{options.host}]" if ":" in options.host else options.host
    print(f"Serving {suite.name} at http://{host}:{listener.getsockname()[1]}", flush=True)
    gc.freeze()  # or each full collection walks all the modules, while requests wait
    uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none")).run([listener])
    return 0
