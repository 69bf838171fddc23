"""Reads and writes the pull request that a job of GitHub Actions or GitLab CI runs for."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import httpx2

from .._util.files import read_json
from .._util.jsondata import digest
from .._util.secrets import read_secret

_BOT_OF_GITHUB_JOBS = "github-actions[bot]"
_PAGE_SIZE = 100
_MOST_PAGES = 50
_TIMEOUT_SECONDS = 30


class Unavailable(Exception):
    """The pull request cannot be read or written, and the message says why."""


class _Refused(Unavailable):
    """The token does not allow this request."""


class Comment(NamedTuple):
    """The job's account, or one that cannot be told from it, wrote this comment."""

    id: int
    body: str
    is_surely_ours: bool = True


class PullRequest(ABC):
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
            raise Unavailable(f"{token_variable} is not set.")

    @abstractmethod
    def newest_commit(self) -> str:
        """Returns the commit that the branch is at now."""

    @abstractmethod
    def _own_comments(self) -> list[Comment]:
        """Returns the comments that this token's account wrote."""

    @abstractmethod
    def _label_events(self, label: str) -> dict[int, bool]:
        """Says of each event that concerns a label, by its id, whether it added the label."""

    @abstractmethod
    def edit_comment(self, comment_id: int, body: str) -> None:
        """Replaces a comment's text."""

    @property
    def marker(self) -> str:
        """The job's comment starts with this line."""
        return f"<!-- genesis-eval {digest(self.job, 12)} -->"

    def job_comments(self) -> list[Comment]:
        """Returns the job's comment. Two runs that start together may each have added one."""
        return [one for one in self._own_comments() if one.body.startswith(self.marker)]

    def event_that_added(self, label: str) -> int | None:
        """Returns the id of the event that last added a label, or None if it is not there now."""
        events = self._label_events(label)
        return max(events) if events and events[max(events)] else None

    def add_comment(self, body: str) -> None:
        """Writes a new comment."""
        self._ask("POST", self._comments_path, body)

    def _listed(self, path: str) -> Iterator[dict[str, Any]]:
        for page in range(1, _MOST_PAGES + 1):
            entries = self._ask("GET", f"{path}?per_page={_PAGE_SIZE}&page={page}")
            yield from entries
            if len(entries) < _PAGE_SIZE:
                return
        raise Unavailable("the pull request's history is too long to read.")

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
            raise Unavailable(f"the API gave no usable answer ({type(error).__name__}).") from None
        if response.status_code in (401, 403, 404):
            raise _Refused(f"{self._token_variable} may not do that (HTTP {response.status_code}).")
        raise Unavailable(f"the API answered with HTTP {response.status_code}.")


class _OnGitHub(PullRequest):
    def __init__(self) -> None:
        request = _request_in_github_event()
        if not request:
            raise Unavailable("this job does not run for a pull request.")
        super().__init__(_variable("GITHUB_API_URL"), "GITHUB_TOKEN")
        repository = _variable("GITHUB_REPOSITORY")
        self.commit = request["head"]["sha"]
        self.job = f"{_variable('GITHUB_WORKFLOW')}/{_variable('GITHUB_JOB')}"
        run = _variable("GITHUB_RUN_ID")
        self.job_url = f"{_variable('GITHUB_SERVER_URL')}/{repository}/actions/runs/{run}"
        self._repository_path = f"/repos/{repository}"
        self._path = f"{self._repository_path}/pulls/{request['number']}"
        self._issue_path = f"{self._repository_path}/issues/{request['number']}"
        self._comments_path = f"{self._issue_path}/comments"

    def newest_commit(self) -> str:
        return str(self._ask("GET", self._path)["head"]["sha"])

    def _own_comments(self) -> list[Comment]:
        authored = [one for one in self._listed(self._comments_path) if one["user"]]
        try:
            account = self._ask("GET", "/user")["id"]
        except _Refused:  # A job's own token belongs to a bot, which may not ask who it is.
            return [
                Comment(one["id"], one["body"], one["user"]["login"] == _BOT_OF_GITHUB_JOBS)
                for one in authored
                if one["user"]["type"] == "Bot"
            ]
        return [Comment(one["id"], one["body"]) for one in authored if one["user"]["id"] == account]

    def _label_events(self, label: str) -> dict[int, bool]:
        events = self._listed(f"{self._issue_path}/events")
        return {one["id"]: one["event"] == "labeled" for one in events if _concerns(one, label)}

    def edit_comment(self, comment_id: int, body: str) -> None:
        self._ask("PATCH", f"{self._repository_path}/issues/comments/{comment_id}", body)


class _OnGitLab(PullRequest):
    def __init__(self) -> None:
        number = os.environ.get("CI_MERGE_REQUEST_IID")
        if not number:
            raise Unavailable("this job does not run for a merge request.")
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

    def _own_comments(self) -> list[Comment]:
        account = self._ask("GET", "/user")["id"]
        notes = self._listed(self._comments_path)
        return [Comment(one["id"], one["body"]) for one in notes if one["author"]["id"] == account]

    def _label_events(self, label: str) -> dict[int, bool]:
        events = self._listed(f"{self._path}/resource_label_events")
        return {one["id"]: one["action"] == "add" for one in events if _concerns(one, label)}

    def edit_comment(self, comment_id: int, body: str) -> None:
        self._ask("PUT", f"{self._comments_path}/{comment_id}", body)


def current_pull_request() -> PullRequest:
    """Returns the pull request that the job's variables name, or raises Unavailable."""
    if os.environ.get("GITHUB_ACTIONS") == "true":
        return _OnGitHub()
    if os.environ.get("GITLAB_CI") == "true":
        return _OnGitLab()
    raise Unavailable("this is not a job of GitHub Actions or GitLab CI.")


def labels_of_the_job() -> list[str]:
    """Returns the labels that the pull request had when the job was started. It needs no token."""
    if os.environ.get("GITHUB_ACTIONS") == "true" and os.environ.get("GITHUB_EVENT_PATH"):
        return [label["name"] for label in _request_in_github_event().get("labels", [])]
    return os.environ.get("CI_MERGE_REQUEST_LABELS", "").split(",")


def _request_in_github_event() -> dict[str, Any]:
    return read_json(Path(_variable("GITHUB_EVENT_PATH"))).get("pull_request") or {}


def _concerns(event: dict[str, Any], label: str) -> bool:
    return bool(event.get("label") and event["label"]["name"] == label)


def _variable(name: str) -> str:
    if not os.environ.get(name):
        raise Unavailable(f"{name} is not set.")
    return os.environ[name]
