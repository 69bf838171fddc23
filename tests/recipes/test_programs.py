"""`init --command`, in a repository that has nothing of Python."""

import shutil
import tomllib
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from pytest_genesis_eval._cli.main import main

from .runners import GitHub, GitLab
from .starter import commit, edit

AGENT = """\
import { json } from "node:stream/consumers";
import { ask } from "sdk";
console.log(await ask("Be brief.", (await json(process.stdin)).prompt));
"""
SDK = """\
export async function ask(system, user) {
  const messages = [{ role: "system", content: system }, { role: "user", content: user }];
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ model: "m", messages }),
  });
  return (await response.json()).choices[0].message.content;
}
"""


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.root)
    return project


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("node agent.mjs", "node ../agent.mjs"),
        ("node not-written-yet.mjs", "node ../not-written-yet.mjs"),
        ("node own.mjs", "node own.mjs"),
        ("cases/own.mjs", "./own.mjs"),
        ("./agent/run --model a/b-4.1", "../agent/run --model a/b-4.1"),
        ("node --env-file=.env 'my agent.ts'", "node --env-file=../.env '../my agent.ts'"),
        ("npm run --silent agent", "npm run --silent agent"),
        ("go run .", "go run .."),
        ("/bin/sh -c 'echo \"é😀\"'", "/bin/sh -c 'echo \"é😀\"'"),
    ],
)
def test_the_commands_paths_are_written_from_the_suites_folder(here, capsys, typed, written):
    for name in ("agent.mjs", "agent/run", ".env", "cases/own.mjs"):
        here.write(name, "")

    assert main(["init", "--command", typed]) == 0

    model = tomllib.loads(Path("cases/genesis.toml").read_text("utf-8"))["model"]
    assert model == {"provider": "command", "command": written, "record_calls": True}
    assert f"from the folder cases, as `{written}`" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([""], "the command is empty"),
        (["npm run build && node a.js"], "there is no shell"),
        (["node 'a.js"], "No closing quotation"),
        (["node a.js", "--provider", "openai"], "takes no --provider"),
    ],
)
def test_a_command_that_cannot_run_writes_nothing(here, capsys, arguments, said):
    assert main(["init", "--command", *arguments]) == 2
    assert said in capsys.readouterr().err
    assert not Path("cases").exists()


def test_the_job_installs_the_package_that_the_program_lies_in(here):
    for name in ("web/package.json", "web/package-lock.json", "web/node_modules/tsx/package.json"):
        here.write(name, "{}")
    here.write("web/node_modules/tsx/cli", "")

    assert main(["init", "--github", "--command", "web/node_modules/tsx/cli web/agent.ts"]) == 0

    steps = YAML().load(Path(GitHub.file))["jobs"]["gate"]["steps"]
    (install,) = (step for step in steps if step.get("name") == "Install Node's packages")
    assert install["run"] == "(cd web && npm ci)\n"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize("runner", [GitHub, GitLab])
def test_the_jobs_run_a_program_and_draw_its_baseline(
    project, server, forge, tmp_path_factory, runner
):
    server.reply = "Hello."
    (project.root / "pytest.ini").unlink()
    project.write("agent.mjs", AGENT)
    project.write("sdk/index.mjs", SDK)
    project.write("sdk/package.json", {"name": "sdk", "version": "1.0.0", "main": "index.mjs"})
    project.write("package.json", {"dependencies": {"sdk": "file:sdk"}})
    project.write(".npmrc", "offline=true\naudit=false\nupdate-notifier=false")
    project.write(".gitignore", "node_modules")
    said = project.command("init", "--command", "node agent.mjs", "--github", "--gitlab").out
    assert "The job installs your Node packages" in said
    assert "`pip install`" not in said
    project.write(said.partition("git add --force ")[2].split()[0], "This stands for the wheel.")
    edit(project, GitHub.file, "  BLAME_CALLS:", f"  OPENAI_BASE_URL: {server.url}\n  BLAME_CALLS:")
    edit(project, GitLab.file, "BLAME_CALLS:", f"OPENAI_BASE_URL: {server.url}\n    BLAME_CALLS:")
    project.git("init", "--quiet", "--initial-branch=main")
    commit(project)
    project.git("switch", "--quiet", "--create", "change")
    edit(project, "agent.mjs", "Be brief.", "Be kind.")
    commit(project)
    service = runner(project, forge, tmp_path_factory.mktemp("runner"))
    service.replace_program("curl", "echo true")  # This machine's Node stands for the download.
    for program in ("node", "npm"):
        service.replace_program(program, f'exec "{shutil.which(program)}" "$@"')
    forge.set_labels("update-baseline")

    job = service.run("change")

    assert {seen.body["messages"][0]["content"] for seen in server.requests} == {"Be kind."}, job
    assert "baselines" in job.artifacts, job
    if runner is GitHub:
        assert job.commit.code == 0, job
        drawn = service.commit_of("diff", "--name-only", "change^", "change")
        assert drawn == "cases/genesis.baseline.json"
