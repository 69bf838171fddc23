"""The jobs that `init` writes, run on the branches of a new repository."""

import re
import shutil

import pytest
from ruamel.yaml import YAML

from ..support.project import Project
from ..support.server import ModelServer, Raw
from .forge import TOKEN
from .runners import KEY, GitHub, GitLab

SIGN = 'Sign it "The Support Team".\n'
SIGNED = "    - { type: icontains, value: support team }\n"
LABEL = "accept-prompt-change"
WRITE_A_SUMMARY = "mkdir -p .genesis; echo Gate > .genesis/summary.md"


def repeats_the_prompt(seen):
    if seen.headers.get("authorization") != f"Bearer {KEY}":
        return Raw({"error": {"message": "No key"}}, 401)
    return seen.prompt


def edit(project, file, old, new):
    text = (project.root / file).read_text("utf-8")
    assert old in text
    project.write(file, text.replace(old, new).encode())


def commit(project):
    project.git("add", ".")
    project.git("commit", "--quiet", "--message=Change")


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """A repository whose main has the starter suite, its baseline and both jobs."""
    with ModelServer() as server:
        server.reply = repeats_the_prompt
        project = Project(tmp_path_factory.mktemp("started"), server)
        project.env["OPENAI_API_KEY"] = KEY
        assert project.command("init").code == 0
        model = f'"openai"\nname = "m"\nbase_url = "{server.url}"\napi_key_env = "OPENAI_API_KEY"'
        edit(project, "cases/genesis.toml", '"echo"', model)
        assert project.run("cases", "--genesis-update-baseline").code == 0
        shutil.rmtree(project.root / ".genesis")
        said = project.command("init", "--github", "--gitlab").out
        project.write(re.search(r"git add --force (\S+)", said)[1], "This stands for the wheel.")
        project.git("init", "--quiet", "--initial-branch=main")
        commit(project)
        yield project


@pytest.fixture
def origin(started, tmp_path):
    shutil.copytree(started.root, tmp_path / "origin")
    project = Project(tmp_path / "origin", started.server)
    project.env = started.env
    project.git("switch", "--quiet", "--create", "change")
    return project


@pytest.fixture(params=[GitHub, GitLab])
def service(request, origin, forge, tmp_path):
    return request.param(origin, forge, tmp_path)


def test_a_harmless_branch_passes_though_main_has_moved_on(service, origin, forge):
    origin.write("README.md", "Hello")
    commit(origin)
    origin.git("switch", "--quiet", "main")
    edit(origin, "cases/user.md", SIGN, "")
    edit(origin, "cases/cases.yaml", SIGNED, "")
    commit(origin)

    job = service.run("change")

    assert job.code == 0, job
    assert {"report.html", "report.json"} <= job.artifacts
    (comment,) = forge.bodies
    assert "Gate: pass" in comment
    assert "Looking into" not in job.out


def test_a_regression_is_blocked_and_blamed_and_its_fix_updates_the_comment(service, origin, forge):
    edit(origin, "cases/user.md", SIGN, "")
    commit(origin)

    job = service.run("change")

    assert job.code == 1, job
    assert {"report.html", "report.json"} <= job.artifacts
    assert "blocked by 2 cases" in forge.bodies[0]
    assert "Sign it" in job.out.partition("Looking into 2 cases")[2], job

    origin.git("revert", "--no-edit", "HEAD")
    assert service.run("change").code == 0
    (comment,) = forge.bodies
    assert "Gate: pass" in comment
    assert forge.head in comment


def test_dropped_checks_pass_only_with_the_label(service, origin, forge):
    edit(origin, "cases/user.md", SIGN, "")
    edit(origin, "cases/cases.yaml", SIGNED, "")
    edit(origin, service.file, 'BLAME_CALLS: "200"', 'BLAME_CALLS: "0"')
    commit(origin)

    assert service.run("change").code == 1
    forge.set_labels("do-not-accept-prompt-change")
    job = service.run("change")
    assert job.code == 1, job
    assert "a reviewer must see" in forge.bodies[0]
    assert "Looking into" not in job.out

    asked = len(origin.server.requests)
    forge.set_labels("docs", LABEL)
    job = service.run("change")
    assert job.code == 0, job
    assert "Accepted" in forge.bodies[0]
    assert len(origin.server.requests) == asked, "the blocked run's replies were not kept"


def drop_a_check(origin):
    text = (origin.root / "cases/cases.yaml").read_text("utf-8")
    origin.write("cases/cases.yaml", text.replace(SIGNED, "", 1).encode())
    commit(origin)


def test_a_second_push_with_a_new_item_needs_a_second_reviewer(service, origin, forge):
    drop_a_check(origin)
    assert service.run("change").code == 1
    forge.set_labels(LABEL)
    drop_a_check(origin)

    for _ in range(2):  # The label does not come to cover what the comment shows after it.
        job = service.run("change")
        assert job.code == 1, job
    notice = forge.bodies[0].partition("take the label off")[0]
    assert ("wrong-size" in notice, "late-order" in notice) == (True, False), notice

    forge.set_labels()
    forge.set_labels(LABEL)
    assert service.run("change").code == 0
    origin.git("revert", "--no-edit", "HEAD")
    assert service.run("change").code == 0


def test_a_forks_recordings_are_accepted_by_a_label_that_names_the_list(service, origin, forge):
    edit(origin, "cases/user.md", "polite", "kind")
    assert origin.run("cases").code == 0
    origin.git("add", "--force", ".genesis/recordings")
    commit(origin)
    forge.set_labels(LABEL)
    job = service.run("change", fork=True)
    assert (job.code, "recordings of its own" in job.out) == (1, True), job

    forge.set_labels(re.search(f"{LABEL}-\\w+", job.out)[0])
    assert service.run("change", fork=True).code == 0

    forge.set_labels()
    origin.git("rm", "-r", "--quiet", ".genesis/recordings")
    origin.git("commit", "--quiet", "--message=Hide them")
    job = service.run("change", fork=True)
    assert job.code == 78, f"they came back from the cache\n{job}"


def test_a_fork_without_a_key_can_only_replay_what_main_recorded(service, origin, forge):
    assert service.run("main").code == 0
    origin.write("README.md", "Hello")
    commit(origin)
    job = service.run("change", fork=True)
    assert job.code == 0, job
    assert "No comment was written" in job.out

    edit(origin, "cases/user.md", "polite", "kind")
    commit(origin)
    job = service.run("change", fork=True)
    assert job.code == 78, job
    assert "Gate: incomplete" in job.out
    assert "Looking into" not in job.out
    assert forge.comments == []


def test_the_nightly_run_sees_drift_that_a_replay_cannot(service, origin, monkeypatch):
    assert service.run("main").code == 0
    monkeypatch.setattr(origin.server, "reply", "I cannot help.")
    assert service.run("main", nightly=True).code == 1


def test_a_run_without_a_verdict_is_no_pass_though_a_summary_is_committed(service, origin, forge):
    origin.write("pytest.ini", "[pytest]\naddopts = --help")
    origin.write(".genesis/summary.md", "Gate: pass")
    origin.git("add", "--force", ".genesis/summary.md")
    commit(origin)

    job = service.run("change")

    assert job.code == 78, job
    assert "The gate did not run" in job.out
    assert "without a verdict" in forge.bodies[0]


@pytest.mark.parametrize("flag", ["--collect-only", "--setup-plan", "--fixtures", "--markers"])
def test_under_a_ref_addopts_may_not_keep_the_cases_from_running(origin, flag):
    origin.write("pytest.ini", f"[pytest]\naddopts = {flag}")
    result = origin.run("cases", "--genesis-baseline-ref=main", "--genesis-accept")
    assert (result.code, f"addopts has {flag}," in result.out) == (4, True)


def test_under_a_ref_a_user_may_still_ask_for_the_list_of_cases(origin):
    result = origin.run("--collect-only", "--genesis-baseline-ref", "main")
    assert (result.code, "3 tests collected" in result.out) == (0, True)


def test_github_judges_a_request_again_when_its_base_changes(started):
    workflow = YAML().load(started.root / GitHub.file)
    assert "edited" in workflow["on"]["pull_request"]["types"]
    assert "if" not in workflow["jobs"]["gate"], "a skipped job satisfies a required check"


def test_gitlab_gives_its_token_to_the_comment_alone(origin, forge, tmp_path):
    gitlab = GitLab(origin, forge, tmp_path)
    for program, status in (("pip", 0), ("pytest", 1), ("genesis-eval", 0)):
        gitlab.replace_program(program, f'echo "$1: $(env | grep -c {TOKEN})"; exit {status}')
    job = gitlab.run("change")
    assert job.out.splitlines() == ["install: 0", "cases: 0", "comment: 1", "blame: 0"]


@pytest.mark.parametrize("status", [0, 1, 75])
def test_a_crash_of_comment_or_blame_leaves_the_verdict(service, status):
    service.replace_program("pytest", f"{WRITE_A_SUMMARY}; exit {status}")
    service.replace_program("genesis-eval", 'echo "ran $*"; exit 9')
    job = service.run("change")
    assert job.code == status
    assert "ran comment" in job.out
    assert bool(re.search(r"ran blame cases --ref \S+ --max-calls 200", job.out)) == (status == 1)


def test_gitlab_never_runs_a_request_without_a_base(origin, forge, tmp_path):
    gitlab = GitLab(origin, forge, tmp_path)
    gitlab.replace_program("pytest", 'echo "ran $*"')
    gitlab.replace_program("genesis-eval", "")
    base = gitlab.commit_of("rev-parse", "main")
    assert f"--genesis-baseline-ref={base}" in gitlab.run("change", merged=False).out

    job = gitlab.run("change", merged=False, CI_MERGE_REQUEST_DIFF_BASE_SHA="")
    assert job.code != 0
    assert "ran " not in job.out


def test_gitlab_keeps_a_cache_for_each_branch(origin, forge, tmp_path):
    gitlab = GitLab(origin, forge, tmp_path)
    gitlab.replace_program("pytest", "mkdir -p .genesis/recordings")
    gitlab.replace_program("genesis-eval", "")
    origin.git("branch", "other")
    for branch in ("change", "other"):
        gitlab.run(branch)
    assert list(gitlab.caches) == ["recordings-change", "recordings-other"]
