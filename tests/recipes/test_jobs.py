"""The jobs that `init` writes, run on the branches of a new repository."""

import re

import pytest
from ruamel.yaml import YAML

from .forge import TOKEN
from .runners import GitHub, GitLab
from .starter import SIGN, SIGNED, commit, edit

LABEL = "accept-prompt-change"
WRITE_A_SUMMARY = "mkdir -p .genesis; echo Gate > .genesis/summary.md"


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
    assert "Sign it" in forge.bodies[0].partition("breaks 2 cases")[2]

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
    saw_the_token = ["install: 0", "cases: 0", "comment: 1", "blame: 0", "comment: 1"]
    assert job.out.splitlines() == saw_the_token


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


def calls_of(origin, run):
    before = len(origin.server.requests)
    job = run()
    return job, len(origin.server.requests) - before


def test_a_branchs_own_cache_does_not_hide_mains_newer_one(service, origin):
    origin.write("README.md", "Hello")
    commit(origin)
    assert service.run("change").code == 0
    origin.git("switch", "--quiet", "main")
    edit(origin, "cases/user.md", "polite", "kind")
    commit(origin)
    assert calls_of(origin, lambda: service.run("main"))[1] > 0

    job, calls = calls_of(origin, lambda: service.run("change"))

    assert (job.code, calls) == (0, 0), job


def test_a_new_title_or_label_is_not_blamed_again(service, origin, forge):
    edit(origin, "cases/user.md", SIGN, "")
    commit(origin)
    assert "Looking into" in service.run("change").out
    forge.set_labels("docs")

    job, calls = calls_of(origin, lambda: service.run("change"))

    assert (job.code, calls) == (1, 0), job
    assert "Sign it" in job.out.partition("Blame has searched")[2]
    assert forge.bodies[0].count("breaks 2 cases") == 1


def test_a_requests_runs_take_turns_and_none_is_stopped(started):
    turns = YAML().load(started.root / GitHub.file)["concurrency"]
    assert "pull_request.number" in turns["group"]
    assert turns["cancel-in-progress"] is False
    job = YAML().load(started.root / GitLab.file)["prompts"]
    assert ("$CI_COMMIT_REF_SLUG" in job["resource_group"], job["interruptible"]) == (True, False)


def test_a_failed_upload_leaves_the_verdict(github):
    github.uploads_fail = True
    assert github.run("change").code == 0


def test_gitlab_goes_live_only_on_its_own_schedule(origin, forge, tmp_path):
    gitlab = GitLab(origin, forge, tmp_path)
    gitlab.replace_program("pytest", 'echo "ran $*"')
    assert "--genesis-mode live" in gitlab.run("main", nightly=True).out
    assert gitlab.run("main", nightly=True, CI_PIPELINE_SCHEDULE_DESCRIPTION="backup") is None


def test_the_queue_judges_by_the_ref_and_keeps_what_was_accepted(github, origin, forge):
    drop_a_check(origin)
    assert github.run("change").code == 1
    assert github.run_in_the_queue("change").code == 1
    forge.set_labels(LABEL)
    assert github.run("change").code == 0
    comments = forge.bodies

    job = github.run_in_the_queue("change")

    assert (job.name, job.code, forge.bodies) == ("gate", 0, comments), job
    drop_a_check(origin)
    assert github.run_in_the_queue("change").code == 1


def test_the_queue_takes_a_label_that_names_the_list(github, origin, forge):
    assert github.run("main").code == 0
    drop_a_check(origin)
    forge.set_labels(re.search(f"{LABEL}-\\w+", github.run("change", fork=True).out)[0])
    assert github.run_in_the_queue("change").code == 0
    forge.broken = "GET"
    assert github.run_in_the_queue("change").code == 1


def test_an_entry_of_the_queue_answers_only_for_its_own_changes(github, origin):
    origin.write("README.md", "Hello")
    commit(origin)
    origin.git("switch", "--quiet", "--create", "ahead", "main")
    drop_a_check(origin)
    assert origin.run("cases", "--genesis-update-baseline").code == 0
    commit(origin)
    job = github.run_in_the_queue("change", behind="ahead")
    assert job.code == 0, job
