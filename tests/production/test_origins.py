"""`serve --allow-origin` opens the editor's routes to the named origins, and nothing else."""

import pytest

from pytest_genesis_eval import InputError
from pytest_genesis_eval._server.guard import read_origin

from ..support.serving import serving

EDITOR = "http://localhost:5173"
ALLOWED = "access-control-allow-origin"


def test_only_the_editors_routes_are_open_to_its_origin(project):
    project.suite([])
    project.env |= {"GENESIS_TOKEN": "the-full-token", "GENESIS_EDITOR_TOKEN": "the-editors-token"}
    with serving(project, "--allow-origin", f"{EDITOR}/") as client:

        def send(method, path, origin=EDITOR, token="the-full-token"):
            headers = {"origin": origin, "authorization": f"Bearer {token}"}
            if method == "OPTIONS":
                headers = {
                    "origin": origin,
                    "access-control-request-method": "POST",
                    "access-control-request-headers": "authorization,content-type",
                }
            response = client.request(method, path, headers=headers, json={"prompt": "x"})
            return response.status_code, response.headers.get(ALLOWED)

        for path in ("/api/ai/generate", "/api/eval/user-action", "/api/eval/events"):
            assert send("OPTIONS", path) == (200, EDITOR)
            assert send("OPTIONS", path, origin="http://localhost:5174") == (403, None)
        assert send("POST", "/api/ai/generate", token="the-editors-token") == (200, EDITOR)
        assert send("POST", "/api/ai/generate", token="wrong") == (401, EDITOR)
        assert send("POST", "/api/eval/events") == (422, EDITOR)
        assert send("POST", "/api/ai/generate", origin="null") == (403, None)
        assert send("GET", "/api/eval/records") == (403, None)
        assert send("OPTIONS", "/api/v1/master-agent/evolution/config") == (403, None)


def test_an_origin_is_read_as_a_browser_writes_it():
    assert read_origin("HTTPS://Editor.Example:443/") == "https://editor.example"
    assert read_origin("http://[::1]:3000") == "http://[::1]:3000"
    for written in ("*", "null", "localhost:5173", "http://*.example", f"{EDITOR}/a", "http://a:b"):
        with pytest.raises(InputError, match="not one origin"):
            read_origin(written)
