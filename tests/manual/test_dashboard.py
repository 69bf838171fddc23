"""The dashboard's page: its commands, and the front end's client against a real server."""

import json
import shutil

import pytest

from ..support.serving import serving
from .runner import reading

# This stands for a front end, and for its back end, which forwards the calls under /ai.
EDITOR = """
const send = globalThis.fetch;
globalThis.fetch = (path, options) => send(path.replace(/^\\/ai/, process.argv[2]), options);
const prompt = "Where is order 1042?";
const userId = "u1";
const render = (config) => console.log(JSON.stringify(config));
"""


def test_the_page(project):
    with reading(project, "docs/dashboard.md") as page:
        example = page.take("new GenesisClient")
    assert "late-order" in (project.root / "report.html").read_text("utf-8")

    if not shutil.which("node"):
        pytest.skip("node is not installed, so the client's example was not run")
    with serving(project) as client:
        project.write("editor.mjs", client.get("/genesis-client.js").text + EDITOR + example.text)
        address = str(client.base_url).rstrip("/")
        result = project.finish(project.start("node", "editor.mjs", address))
        assert result.code == 0, result
        (record,) = client.get("/api/eval/records").json()["records"]
    assert json.loads(result.out) == record["generatedConfig"]
    assert (record["userAction"], record["context"]["userId"]) == ("accept", "u1")
