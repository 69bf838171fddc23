"""The dashboard's server on a thread, which starts far sooner than a process does."""

import socket
import threading

import uvicorn

from pytest_genesis_eval._production.service import Service
from pytest_genesis_eval._server.app import create_app
from pytest_genesis_eval._server.guard import Tokens
from pytest_genesis_eval._suite.suite import Suite


class Dashboard:
    """Serves a project's suite. It can be stopped, and started again at the same address."""

    def __init__(self, project, token=None):
        self._root = project.root
        self._port = 0
        self.start(token)

    def start(self, token=None):
        listener = socket.create_server(("127.0.0.1", self._port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        self.service = Service(self._root, Suite(self._root / "cases", self._root))
        app = create_app(self.service, Tokens(full=token))
        config = uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
