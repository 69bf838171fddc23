"""The README's comment is real, and each of its ways in leads to a blocked merge with its cause."""

import json
import re
import shutil
import subprocess

import pytest

from ..support.project import REPOSITORY
from .blocks import blocks_in
from .runner import Page, reading

README = (REPOSITORY / "README.md").read_text("utf-8")
EXAMPLE = "examples/page-editor"
LOG, SHEET, AGENT, MODEL, STEPS, END = [
    README.index(heading)
    for heading in (
        "#### From a log",
        "#### From a spread",
        "#### From a Type",
        "### 2",
        "### 3",
        "## Fig",
    )
]
ROUTING = "Name the queue for this ticket.\nRefunds belong to billing.\n"
AGENT_CODE = """const SYSTEM = `
Name the queue for this ticket.
Refunds belong to billing.
`;

export async function answer(content: string): Promise<string> {
  const messages = [{ role: "system", content: SYSTEM }, { role: "user", content }];
  const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ model: "gpt-5.4-mini", messages }),
  });
  return (await reply.json()).choices[0].message.content;
}
"""
needs_node = pytest.mark.skipif(not shutil.which("npm"), reason="Node is not installed")


@pytest.fixture
def repository(project, server):
    """A repository without a suite, and a model that obeys the prompt."""

    def reply(seen):
        system, ticket = seen.said
        queue = "shipping" if "parcel" in ticket or "to shipping" in system else "billing"
        return {"queue": queue} if "JSON" in system else queue

    server.reply = reply
    (project.root / "pytest.ini").unlink()
    project.write(".gitignore", "node_modules")
    return project


def follow(project, way):
    page = Page(project, "README.md", way)
    page.start_git()
    page.run_rest()
    return page


def model_table():
    (table,) = blocks_in(README[MODEL:STEPS], "README.md")
    return table.text


def change_and_blame(project, file, old, new):
    page = Page(project, "README.md", README[STEPS:END])
    page.run_until("Now edit the prompt")
    page.edit(file, old, new)
    page.run_until("init --github")
    printed = page.output
    page.run_rest()
    assert (project.root / ".github/workflows/prompts.yml").exists()
    return printed


def install(folder):
    subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit"], cwd=folder, check=True)


def test_the_first_commands(project):
    with reading(project, "README.md") as page:
        page.copy("cases")
        page.left = blocks_in(README[:LOG] + README[END:], "README.md")


@needs_node
def test_the_comment_is_that_of_the_example(project, server):
    project.env |= {"OPENAI_API_KEY": ""}
    project.write(".gitignore", "node_modules")
    with reading(project, f"{EXAMPLE}/README.md") as page:
        page.copy(EXAMPLE)
        page.start_git()
        installing, replay = page.take("npm ci").text.splitlines()
        subprocess.run([*installing.split(), "--no-audit"], cwd=project.root, check=True)
        page.run_line(replay)
        assert "5 cases: 5 passed" in page.output
    assert not server.requests

    comment = iter((project.root / ".genesis/summary.md").read_text("utf-8").splitlines())
    quoted = re.findall(r"(?m)^> +(.+)", README)
    assert len(quoted) > 5
    assert [line for line in quoted if line not in comment] == []


def test_from_a_log(repository):
    def logged(thing):
        said = [ROUTING + "Answer in JSON.", f"Refund my {thing}!", '{"queue": "billing"}']
        roles = zip(("system", "user", "assistant"), said, strict=True)
        messages = [{"role": role, "content": text} for role, text in roles]
        return json.dumps({"model": "gpt-5.4-mini", "messages": messages})

    repository.write("../calls.jsonl", "\n".join(map(logged, ["bell", "lamp", "pump"])))
    follow(repository, README[LOG:SHEET])
    printed = change_and_blame(repository, "cases/prompts/system.md", "in JSON", "briefly")
    assert "cases/prompts/system.md:3 alters the answers of at least 3 cases" in printed


def test_from_a_spreadsheet(repository, server):
    repository.env["MY_KEY"] = "my-key"
    page = follow(repository, README[SHEET:AGENT])
    another_server = re.sub(r"(?m)^# (?=\w+ = )", "", model_table())
    page.edit("cases/genesis.toml", "[columns]", f"{another_server}\n[columns]")
    printed = change_and_blame(repository, "cases/system.md", "to billing", "to shipping")
    assert "cases/system.md:2 breaks 1 case" in printed
    assert {seen.headers["host"] for seen in server.requests} == {"localhost:11434"}


@needs_node
def test_from_a_typescript_agent(repository, server):
    for name in ("package.json", "package-lock.json", ".npmrc"):
        shutil.copy(REPOSITORY / EXAMPLE / name, repository.root)
    install(repository.root)
    repository.write("agent.ts", AGENT_CODE)
    repository.env["OPENAI_BASE_URL"] = server.url
    page = follow(repository, README[AGENT:MODEL])
    # Each sample starts Node, so the baseline takes the fewest that it may.
    page.edit("cases/genesis.toml", "[gate]", "[gate]\nbaseline_samples = 5")
    printed = change_and_blame(repository, "agent.ts", "to billing", "to shipping")
    assert "agent.ts:3 breaks 1 case" in printed
