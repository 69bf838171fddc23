"""What a blocked run tells GitHub, a pull request and `compare`."""

import re

from ..support.project import case
from ..support.server import Raw

NASTY = "x\n::set-output name=a::b\n  ::stop-commands::z\r::warning::w ##[error]e ``` <img> @all"


def test_a_models_text_stays_text_on_github(gated, server, workers):
    gated.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(gated.root / "job.md")}
    server.reply = NASTY
    result = gated.run("--genesis-mode=live", "--genesis-markdown=pr.md", "-rA", *workers)
    commands = [line for line in re.split("[\r\n]", result.out) if line.lstrip().startswith("::")]
    assert all(line.startswith("::error file=cases/") for line in commands)
    assert any(line.startswith("::error file=cases/all.json,line=2,title=a::") for line in commands)
    assert "##[" not in result.out
    text = (gated.root / "job.md").read_text("utf-8")
    assert text == (gated.root / "pr.md").read_text("utf-8")
    assert "**Gate: fail." in text
    assert "<img>" in text
    assert "<img>" not in re.sub(r"(?ms)^(`{3,})text$.*?^\1$", "", text)


def test_githubs_limits_hold(project, server):
    summary = project.write("job.md", "x" * (1024 * 1024 - 400))
    project.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    project.suite([case(f"c{n}") for n in range(30)])
    server.reply = "no"
    assert project.run().out.count("\n::error ") == 10
    assert summary.stat().st_size <= 1024 * 1024
    assert "Gate: fail" in summary.read_text("utf-8")


def test_compare_finds_a_drop_and_says_that_it_cannot_redraw(project, server):
    project.suite([case(f"c{n}") for n in range(10)])
    for name, reply in (("old", "ok"), ("new", "no"), ("lost", Raw("down", 503))):
        server.reply = reply
        project.run("--genesis-mode=live", f"--genesis-report={name}.json")
    worse = project.command("compare", "old.json", "new.json")
    assert worse.code == 1
    for text in ("fell from 100.0% to 0.0%", "c3: passed 1 of 1, now 0 of 1", "cannot redraw"):
        assert text in worse.out
    assert project.command("compare", "new.json", "old.json").code == 0
    assert project.command("compare", "old.json", "lost.json").code == 75
    wrong = project.command("compare", "old.json", "cases/all.json")
    assert (wrong.code, "is not a run artifact" in wrong.out) == (2, True)
