"""Reads and writes the pull request that a job of GitHub Actions or GitLab CI runs for."""

import asyncio
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .._models.wire.client import Client
from .._util.errors import NoMeasurement
from .._util.files import read_json
from .._util.jsondata import digest
from .._util.secrets import read_secret

_BOT_OF_GITHUB_JOBS = "github-actions[bot]"
_BRANCH_IN_THE_QUEUE = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+$")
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


class Api:
    """Asks a service's API with the token in a variable."""

    def __init__(self, api_url: str, token_variable: str) -> None:
        self._api_url = api_url
        self._token_variable = token_variable
        self._token = read_secret(token_variable)
        if not self._token:
            raise Unavailable(f"{token_variable} is not set.")

    def listed(self, path: str) -> Iterator[dict[str, Any]]:
        """Yields the entries of every page of a list."""
        for page in range(1, _MOST_PAGES + 1):
            entries = self.ask("GET", f"{path}?per_page={_PAGE_SIZE}&page={page}")
            yield from entries
            if len(entries) < _PAGE_SIZE:
                return
        raise Unavailable("the pull request's history is too long to read.")

    def ask(self, method: str, path: str, body: str | None = None) -> Any:
        """Makes a request, with a comment's `body` if it has one. Raises Unavailable."""
        try:
            status, content = asyncio.run(self._send(method, path, body))
            if 200 <= status < 300:
                return json.loads(content) if content or method == "GET" else None
        except (NoMeasurement, TimeoutError, ValueError) as error:
            raise Unavailable(f"the API gave no usable answer ({type(error).__name__}).") from None
        if status in (401, 403, 404):
            raise _Refused(f"{self._token_variable} may not do that (HTTP {status}).")
        raise Unavailable(f"the API answered with HTTP {status}.")

    async def _send(self, method: str, path: str, body: str | None) -> tuple[int, bytes]:
        headers = {"authorization": f"Bearer {self._token}", "content-type": "application/json"}
        content = None if body is None else json.dumps({"body": body}).encode()
        client = Client()
        try:
            async with (
                asyncio.timeout(_TIMEOUT_SECONDS),
                client.exchange(method, self._api_url + path, content, headers) as response,
            ):
                return response.status, await response.read()
        finally:
            await client.close()


class GitHubApi(Api):
    """Asks GitHub with the job's token."""

    def __init__(self) -> None:
        super().__init__(job_variable("GITHUB_API_URL"), "GITHUB_TOKEN")
        self.repository = f"/repos/{job_variable('GITHUB_REPOSITORY')}"
        """The paths of the job's repository start with this."""

    def label_events(self, request: int, label: str) -> list[dict[str, Any]]:
        """Returns the events that added a label to a pull request, or took it off."""
        events = self.listed(f"{self.repository}/issues/{request}/events")
        return [one for one in events if _concerns(one, label)]


class PullRequest(ABC):
    """Stands for the pull request that this job runs for."""

    commit: str
    """The job tests this commit of the branch."""
    job: str
    """This name is the same in every run of the job, and tells it from other jobs."""
    job_url: str
    _comments_path: str

    def __init__(self, api: Api) -> None:
        self._api = api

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
        self._api.ask("POST", self._comments_path, body)


class _OnGitHub(PullRequest):
    _api: GitHubApi

    def __init__(self) -> None:
        request = _request_in_github_event()
        if not request:
            raise Unavailable("this job does not run for a pull request.")
        super().__init__(GitHubApi())
        repository = job_variable("GITHUB_REPOSITORY")
        self.commit = request["head"]["sha"]
        self.job = f"{job_variable('GITHUB_WORKFLOW')}/{job_variable('GITHUB_JOB')}"
        run = job_variable("GITHUB_RUN_ID")
        self.job_url = f"{job_variable('GITHUB_SERVER_URL')}/{repository}/actions/runs/{run}"
        self._number = request["number"]
        self._path = f"{self._api.repository}/pulls/{self._number}"
        self._comments_path = f"{self._api.repository}/issues/{self._number}/comments"

    def labels(self) -> list[dict[str, Any]]:
        return list(self._api.ask("GET", self._path)["labels"])

    def newest_commit(self) -> str:
        return str(self._api.ask("GET", self._path)["head"]["sha"])

    def _own_comments(self) -> list[Comment]:
        authored = [one for one in self._api.listed(self._comments_path) if one["user"]]
        try:
            account = self._api.ask("GET", "/user")["id"]
        except _Refused:  # A job's own token belongs to a bot, which may not ask who it is.
            return [
                Comment(one["id"], one["body"], one["user"]["login"] == _BOT_OF_GITHUB_JOBS)
                for one in authored
                if one["user"]["type"] == "Bot"
            ]
        return [Comment(one["id"], one["body"]) for one in authored if one["user"]["id"] == account]

    def _label_events(self, label: str) -> dict[int, bool]:
        events = self._api.label_events(self._number, label)
        return {one["id"]: one["event"] == "labeled" for one in events}

    def edit_comment(self, comment_id: int, body: str) -> None:
        self._api.ask("PATCH", f"{self._api.repository}/issues/comments/{comment_id}", body)


class _OnGitLab(PullRequest):
    def __init__(self) -> None:
        number = os.environ.get("CI_MERGE_REQUEST_IID")
        if not number:
            raise Unavailable("this job does not run for a merge request.")
        # The job's own CI_JOB_TOKEN may not write comments.
        super().__init__(Api(job_variable("CI_API_V4_URL"), "GITLAB_TOKEN"))
        # In a merged-results pipeline, CI_COMMIT_SHA is a merge that is on no branch.
        source = os.environ.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
        self.commit = source or job_variable("CI_COMMIT_SHA")
        self.job = job_variable("CI_JOB_NAME")
        self.job_url = job_variable("CI_JOB_URL")
        self._path = (
            f"/projects/{job_variable('CI_MERGE_REQUEST_PROJECT_ID')}/merge_requests/{number}"
        )
        self._comments_path = f"{self._path}/notes"

    def newest_commit(self) -> str:
        return str(self._api.ask("GET", self._path)["sha"])

    def _own_comments(self) -> list[Comment]:
        account = self._api.ask("GET", "/user")["id"]
        notes = self._api.listed(self._comments_path)
        return [Comment(one["id"], one["body"]) for one in notes if one["author"]["id"] == account]

    def _label_events(self, label: str) -> dict[int, bool]:
        events = self._api.listed(f"{self._path}/resource_label_events")
        return {one["id"]: one["action"] == "add" for one in events if _concerns(one, label)}

    def edit_comment(self, comment_id: int, body: str) -> None:
        self._api.ask("PUT", f"{self._comments_path}/{comment_id}", body)


def current_pull_request() -> PullRequest:
    """Returns the pull request that the job's variables name, or raises Unavailable."""
    if os.environ.get("GITHUB_ACTIONS") == "true":
        return _OnGitHub()
    if os.environ.get("GITLAB_CI") == "true":
        return _OnGitLab()
    raise Unavailable("this is not a job of GitHub Actions or GitLab CI.")


def labels_of_the_job() -> list[str]:
    """Returns the labels that the pull request had when the job was started.

    It needs no token, except in a merge queue, whose event has no labels.
    """
    if os.environ.get("GITHUB_ACTIONS") == "true" and os.environ.get("GITHUB_EVENT_PATH"):
        labels = _request_in_github_event().get("labels", [])
        if "merge_group" in github_event():
            with suppress(Unavailable):
                labels = _OnGitHub().labels()
        return [label["name"] for label in labels]
    return os.environ.get("CI_MERGE_REQUEST_LABELS", "").split(",")


def github_event() -> dict[str, Any]:
    """Returns the event that started this job. Raises Unavailable outside GitHub Actions."""
    return dict(read_json(Path(job_variable("GITHUB_EVENT_PATH"))))


def _request_in_github_event() -> dict[str, Any]:
    """A merge queue names the pull request that it adds only in the name of its branch."""
    event = github_event()
    group = event.get("merge_group")
    if group and (queued := _BRANCH_IN_THE_QUEUE.search(group["head_ref"])):
        return {"number": int(queued[1]), "head": {"sha": group["head_sha"]}}
    return event.get("pull_request") or {}


def _concerns(event: dict[str, Any], label: str) -> bool:
    return bool(event.get("label") and event["label"]["name"] == label)


def job_variable(name: str) -> str:
    """Returns a variable that the service sets, or raises Unavailable."""
    if not os.environ.get(name):
        raise Unavailable(f"{name} is not set.")
    return os.environ[name]
