"""`genesis-eval comment` keeps a run's summary in one comment on its pull request."""

import os
import re
from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx2

from .._results.text.parts import printable
from .._util.files import read_json, read_text
from .._util.jsondata import digest
from .._util.secrets import read_secret, redact

_NO_SUMMARY = "**The run ended without a verdict.** The job's log says why.\n"
# GitLab obeys a line such as `/merge`, and finds code blocks by rules other than Markdown's.
_START_OF_A_QUICK_ACTION = re.compile(r"(?m)^(?=[^\S\n]*/)")
_ZERO_WIDTH_SPACE = "\u200b"

_PAGE_SIZE = 100
_MOST_PAGES = 50
_TIMEOUT_SECONDS = 30


class _NoComment(Exception):
    """No comment can be written, and the message says why."""


class _Refused(_NoComment):
    """The token does not allow this request."""


class _PullRequest(ABC):
    """Stands for the pull request that this job runs for."""

    commit: str
    """The job tests this commit of the branch."""
    job: str
    """This name is the same in every run of the job, and tells it from other jobs."""
    job_url: str
    _comments_path: str

    def __init__(self, api_url: str, token_variable: str) -> None:
        self._api_url = api_url
        self._token_variable = token_variable
        self._token = read_secret(token_variable)
        if not self._token:
            raise _NoComment(f"{token_variable} is not set.")

    @abstractmethod
    def newest_commit(self) -> str:
        """Returns the commit that the branch is at now."""

    @abstractmethod
    def own_comments(self) -> list[dict[str, Any]]:
        """Returns the comments that this token's account wrote, each with an `id` and a `body`."""

    @abstractmethod
    def edit_comment(self, comment_id: int, body: str) -> None:
        """Replaces a comment's text."""

    def add_comment(self, body: str) -> None:
        """Writes a new comment."""
        self._ask("POST", self._comments_path, body)

    def _comments(self) -> Iterator[dict[str, Any]]:
        for page in range(1, _MOST_PAGES + 1):
            comments = self._ask("GET", f"{self._comments_path}?per_page={_PAGE_SIZE}&page={page}")
            yield from comments
            if len(comments) < _PAGE_SIZE:
                return

    def _ask(self, method: str, path: str, body: str | None = None) -> Any:
        try:
            response = httpx2.request(
                method,
                self._api_url + path,
                headers={"authorization": f"Bearer {self._token}"},
                json=None if body is None else {"body": body},
                timeout=_TIMEOUT_SECONDS,
            )
            if response.is_success:
                return response.json()
        except (httpx2.HTTPError, ValueError) as error:
            raise _NoComment(f"the API gave no usable answer ({type(error).__name__}).") from None
        if response.status_code in (401, 403, 404):
            raise _Refused(f"{self._token_variable} may not do that (HTTP {response.status_code}).")
        raise _NoComment(f"the API answered with HTTP {response.status_code}.")


class _OnGitHub(_PullRequest):
    def __init__(self) -> None:
        request = read_json(Path(_variable("GITHUB_EVENT_PATH"))).get("pull_request")
        if not request:
            raise _NoComment("this job does not run for a pull request.")
        super().__init__(_variable("GITHUB_API_URL"), "GITHUB_TOKEN")
        repository = _variable("GITHUB_REPOSITORY")
        self.commit = request["head"]["sha"]
        self.job = f"{_variable('GITHUB_WORKFLOW')}/{_variable('GITHUB_JOB')}"
        run = _variable("GITHUB_RUN_ID")
        self.job_url = f"{_variable('GITHUB_SERVER_URL')}/{repository}/actions/runs/{run}"
        self._repository_path = f"/repos/{repository}"
        self._path = f"{self._repository_path}/pulls/{request['number']}"
        self._comments_path = f"{self._repository_path}/issues/{request['number']}/comments"

    def newest_commit(self) -> str:
        return str(self._ask("GET", self._path)["head"]["sha"])

    def own_comments(self) -> list[dict[str, Any]]:
        authored = [one for one in self._comments() if one["user"]]
        try:
            account = self._ask("GET", "/user")["id"]
        except _Refused:  # A job's own token belongs to a bot, which may not ask who it is.
            return [one for one in authored if one["user"]["type"] == "Bot"]
        return [one for one in authored if one["user"]["id"] == account]

    def edit_comment(self, comment_id: int, body: str) -> None:
        self._ask("PATCH", f"{self._repository_path}/issues/comments/{comment_id}", body)


class _OnGitLab(_PullRequest):
    def __init__(self) -> None:
        number = os.environ.get("CI_MERGE_REQUEST_IID")
        if not number:
            raise _NoComment("this job does not run for a merge request.")
        # The job's own CI_JOB_TOKEN may not write comments.
        super().__init__(_variable("CI_API_V4_URL"), "GITLAB_TOKEN")
        # In a merged-results pipeline, CI_COMMIT_SHA is a merge that is on no branch.
        source = os.environ.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
        self.commit = source or _variable("CI_COMMIT_SHA")
        self.job = _variable("CI_JOB_NAME")
        self.job_url = _variable("CI_JOB_URL")
        self._path = f"/projects/{_variable('CI_MERGE_REQUEST_PROJECT_ID')}/merge_requests/{number}"
        self._comments_path = f"{self._path}/notes"

    def newest_commit(self) -> str:
        return str(self._ask("GET", self._path)["sha"])

    def own_comments(self) -> list[dict[str, Any]]:
        account = self._ask("GET", "/user")["id"]
        return [one for one in self._comments() if one["author"]["id"] == account]

    def edit_comment(self, comment_id: int, body: str) -> None:
        self._ask("PUT", f"{self._comments_path}/{comment_id}", body)


def _current_pull_request() -> _PullRequest:
    """Returns the pull request that the job's variables name, or raises _NoComment."""
    if os.environ.get("GITHUB_ACTIONS") == "true":
        return _OnGitHub()
    if os.environ.get("GITLAB_CI") == "true":
        return _OnGitLab()
    raise _NoComment("this is not a job of GitHub Actions or GitLab CI.")


def _variable(name: str) -> str:
    if not os.environ.get(name):
        raise _NoComment(f"{name} is not set.")
    return os.environ[name]


def run(options: Namespace) -> int:
    """Writes the comment, or says why not. A missing comment must not fail the job."""
    try:
        outcome = _keep_up_to_date(_current_pull_request(), options.summary)
    except _NoComment as reason:
        outcome = f"No comment was written: {reason}"
    print(printable(redact(outcome)))
    return 0


def _keep_up_to_date(request: _PullRequest, summary: Path) -> str:
    if request.newest_commit() != request.commit:
        raise _NoComment("the branch has a newer commit than this run's.")
    marker = f"<!-- genesis-eval {digest(request.job, 12)} -->"
    # Without a summary the comment still changes, or an earlier "pass" would stay on show.
    text = read_text(summary) if summary.exists() else _NO_SUMMARY
    text = _START_OF_A_QUICK_ACTION.sub(_ZERO_WIDTH_SPACE, text)
    footer = f"This is for commit {request.commit}. [The job]({request.job_url}) has the report."
    body = f"{marker}\n\n{text}\n{footer}\n"

    # Two runs that start together may each have added one.
    earlier = [one for one in request.own_comments() if one["body"].startswith(marker)]
    for comment in earlier:
        request.edit_comment(comment["id"], body)
    if earlier:
        return "The comment was updated."
    request.add_comment(body)
    return "The comment was added."
