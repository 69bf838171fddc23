"""The manual's examples are real."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from pytest_genesis_eval._suite.case import Case
from pytest_genesis_eval._suite.settings import Settings
from pytest_genesis_eval._util.jsondata import parse

from .support.project import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def examples(language):
    pattern = rf"(?ms)^```{language}\n(.*?)^```$"
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, text in enumerate(re.findall(pattern, page.read_text("utf-8")))
    ]


@pytest.mark.parametrize("text", examples("toml"))
def test_settings(text):
    Settings.model_validate({"model": {"provider": "local", "name": "m"}} | tomllib.loads(text))


@pytest.mark.parametrize("text", examples("json"))
def test_cases(text):
    Case.model_validate(parse(text))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
@pytest.mark.parametrize("text", [e for e in examples("yaml") if "runs-on" in e.values[0]])
def test_workflows(text):
    linted = subprocess.run(["actionlint", "-"], input=text, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("text", examples("python"))
def test_programs(project, text):
    project.suite([], model='provider = "echo"')
    result = project.finish(project.start(sys.executable, "-c", text))
    assert result.code == 0, result


@pytest.mark.parametrize(
    "name", sorted(p.parent.name for p in REPOSITORY.glob("examples/*/genesis.toml"))
)
def test_an_example_suite_replays(project, name):
    if name == "agent":
        pytest.importorskip("openai", reason="the dependency group `applications` is not installed")
    shutil.copytree(REPOSITORY / "examples" / name, project.root / name)
    result = project.run(name, "--genesis-mode=replay")
    assert (result.code, result.suite["counts"]["passed"] > 0) == (0, True), result
