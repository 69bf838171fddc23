"""`init` and `check`, which a new user runs first."""

import shlex

import pytest

from pytest_genesis_eval._cli.parser import build_parser
from pytest_genesis_eval._starter import PROVIDERS
from tools.reference import commands

from .support.project import case
from .support.server import Raw


def test_the_page_suite_passes_at_once_and_nothing_is_overwritten(project):
    assert project.command("init", "--preset", "page").code == 0
    assert "3 passed" in project.run("cases", "-n", "2").last_line
    mine = project.write("cases/cases.yaml", "[]")
    assert (project.command("init").code, mine.read_bytes()) == (2, b"[]")
    assert project.command("init", "--github").code == 0
    assert (project.root / ".github/workflows/prompts.yml").exists()


def test_every_providers_starter_is_sound(project):
    for provider in PROVIDERS:
        project.command("init", provider, "--provider", provider)
    result = project.command("check")
    assert (result.code, result.out.count("sound, with 3 cases")) == (0, len(PROVIDERS))


def test_check_calls_only_with_connect_and_then_each_model_once(project, server):
    judge = f'[judge]\nprovider = "openai"\nname = "j"\nbase_url = "{server.url}"\n'
    project.suite([case("a"), case("b")], judge + "[variants.x]\ncorrection = { max_attempts = 1 }")
    assert (project.command("check").code, server.requests) == (0, [])
    server.reply = lambda seen: "hi" if seen.body["model"] == "mock" else Raw("Bad key", 401)
    result = project.command("check", "--connect")
    assert (result.code, len(server.requests)) == (78, 2)
    assert ("mock: answers" in result.out, "Bad key" in result.out) == (True, True)
    project.write("cases/bad.json", {"promt": "x"})
    assert "Did you mean 'prompt'" in project.command("check", "cases").out


@pytest.mark.parametrize("parser", [p for p, _ in commands(build_parser())], ids=lambda p: p.prog)
def test_every_commands_example_parses(parser):
    example = shlex.split(parser.format_help().rpartition("example:")[2])
    assert " ".join(example).startswith(parser.prog)
    build_parser().parse_args(example[1:])
