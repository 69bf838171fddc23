"""Python runs this first in each process that a page of the manual starts.

Every request of aiohttp, httpx or httpx2 goes to the stand-in model, whichever server it names.
Python refuses any other connection or look-up before it is made, so none reaches a real service.
"""

import os
import runpy
import sys
from importlib.machinery import PathFinder
from pathlib import Path

_HOST = "127.0.0.1"
_PORT = int(os.environ["STAND_IN_PORT"])


def _refuse_other_servers(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        is_allowed = arguments[1] == (_HOST, _PORT)
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        is_allowed = arguments[0] in (None, _HOST, _HOST.encode())
    else:
        return
    if not is_allowed:
        raise PermissionError(f"an example may only reach the stand-in: {event} {arguments}")


def _redirected(library, handle):
    def handle_at_the_stand_in(transport, request):
        # A copy is sent, so that the caller still sees the address that it asked for.
        url = request.url.copy_with(scheme="http", host=_HOST, port=_PORT)
        parts = {name: getattr(request, name) for name in ("headers", "stream", "extensions")}
        return handle(transport, library.Request(request.method, url, **parts))

    return handle_at_the_stand_in


def _redirect_aiohttp(library):
    from yarl import URL

    request = library.ClientSession._request

    def request_at_the_stand_in(session, method, url, **options):
        url = URL(url)
        options["headers"] = {"host": url.host_port_subcomponent, **(options.get("headers") or {})}
        stand_in = url.with_scheme("http").with_host(_HOST).with_port(_PORT)
        return request(session, method, stand_in, **options)

    library.ClientSession._request = request_at_the_stand_in


class _RedirectOnImport:
    """Waits for a library to be imported, because most commands never need it."""

    def find_spec(self, name, path, target=None):
        if name not in ("aiohttp", "httpx", "httpx2"):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_redirect(library):
            execute(library)
            if name == "aiohttp":
                _redirect_aiohttp(library)
                return
            for transport, method in [
                (library.HTTPTransport, "handle_request"),
                (library.AsyncHTTPTransport, "handle_async_request"),
            ]:
                setattr(transport, method, _redirected(library, getattr(transport, method)))

        spec.loader.exec_module = execute_and_redirect
        return spec


sys.addaudithook(_refuse_other_servers)
sys.meta_path.insert(0, _RedirectOnImport())
# This file hides the one that other tests' processes get.
runpy.run_path(str(Path(__file__).parents[2] / "support/quick_start/sitecustomize.py"))
