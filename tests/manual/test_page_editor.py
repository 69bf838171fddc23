"""A page that misses a property fails, and the TypeScript example has its bad line blamed."""

import shutil
import subprocess

import pytest

from .runner import reading

EXAMPLE = "examples/page-editor"


def test_the_page(project):
    with reading(project, "docs/page-editor.md") as page:
        theme_case = page.take("dark theme").text

    shutil.rmtree(project.root / "cases")
    project.suite()
    project.write("cases/theme.yaml", theme_case)
    for language, passes in [("en", True), ("de", False)]:
        project.server.reply = {"theme": "dark", "language": language}
        assert project.records(mode="live")[0].passed is passes


@pytest.mark.skipif(not shutil.which("npm"), reason="Node is not installed")
def test_the_example(project, server):
    project.env |= {"OPENAI_API_KEY": ""}
    project.write(".gitignore", "node_modules")
    with reading(project, f"{EXAMPLE}/README.md") as page:
        page.copy(EXAMPLE)
        page.start_git()
        install, replay = page.take("npm ci").text.splitlines()
        subprocess.run([*install.split(), "--no-audit"], cwd=project.root, check=True)
        page.run_line(replay)
        assert "5 cases: 5 passed" in page.output

    assert not server.requests
