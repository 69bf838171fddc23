"""The comments and labels of pull request 7, as the APIs of GitHub and GitLab serve them."""

import json
import re
from urllib.parse import parse_qs, urlsplit

from ..support.server import Raw

TOKEN = "token-that-may-write"
READING_TOKEN = "token-that-only-reads"
BOT = {"id": 1, "type": "Bot", "login": "github-actions[bot]"}
OTHER_BOT = {"id": 3, "type": "Bot", "login": "other[bot]"}
PERSON = {"id": 2, "type": "User", "login": "person"}


class Forge:
    """Give `reply` to a ModelServer. `head` is the commit that the branch is at."""

    def __init__(self, server):
        self.url = f"http://127.0.0.1:{server.server_port}"
        self.head = "a" * 40
        self.comments = []
        self.labels = []
        self.events = []
        self.broken = None
        """Requests that match this pattern meet an outage."""
        server.reply = self.reply

    def add(self, body, author):
        comment = {"id": len(self.comments), "body": body, "user": author, "author": author}
        self.comments.append(comment)
        return comment

    def set_labels(self, *labels):
        for name in sorted({*labels} ^ {*self.labels}):
            event, action = ("labeled", "add") if name in labels else ("unlabeled", "remove")
            fields = {"event": event, "action": action, "label": {"name": name}}
            self.events.append({"id": len(self.events)} | fields)
        self.labels = list(labels)

    @property
    def bodies(self):
        return [comment["body"] for comment in self.comments]

    def reply(self, seen):
        token = seen.headers["authorization"].removeprefix("Bearer ")
        if token != TOKEN and (token, seen.method) != (READING_TOKEN, "GET"):
            return Raw({"message": "Forbidden"}, 403)
        url = urlsplit(seen.path)
        request = f"{seen.method} {url.path}"
        on_github, on_gitlab = "/repos/shop/app", "/api/v4/projects/3/merge_requests/7"
        lists = f"({on_github}/issues/7/comments|{on_gitlab}/notes)"
        edits = f"(?:PATCH {on_github}/issues/comments|PUT {on_gitlab}/notes)/(\\d+)"
        fixed = {
            "GET /user": Raw({"message": "Resource not accessible by integration"}, 403),
            "GET /api/v4/user": Raw(BOT),
            f"GET {on_github}/pulls/7": Raw({"head": {"sha": self.head}}),
            f"GET {on_gitlab}": Raw({"sha": self.head}),
        }
        events = f"({on_github}/issues/7/events|{on_gitlab}/resource_label_events)"
        if self.broken and re.search(self.broken, request):
            return Raw({"message": "Unavailable"}, 503)
        if re.fullmatch(f"GET ({lists}|{events})", request):
            entries = self.events if request.endswith("events") else self.comments
            query = parse_qs(url.query)
            size, page = int(query["per_page"][0]), int(query["page"][0])
            return Raw(entries[(page - 1) * size : page * size])
        if re.fullmatch(f"POST {lists}", request):
            return Raw(self.add(seen.body["body"], BOT), 201)
        if edit := re.fullmatch(edits, request):
            self.comments[int(edit[1])]["body"] = seen.body["body"]
            return Raw(self.comments[int(edit[1])])
        return fixed.get(request, Raw({"message": "Not Found"}, 404))

    def github_variables(self, event_file, *, for_a_request=True):
        labels = [{"name": name} for name in self.labels]
        request = {"number": 7, "head": {"sha": self.head}, "labels": labels}
        event_file.write_text(json.dumps({"pull_request": request} if for_a_request else {}))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.url,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_EVENT_PATH": str(event_file),
            "GITHUB_REPOSITORY": "shop/app",
            "GITHUB_WORKFLOW": "prompts",
            "GITHUB_JOB": "gate",
            "GITHUB_RUN_ID": "11",
        }

    def gitlab_variables(self):
        return {
            "GITLAB_CI": "true",
            "CI_API_V4_URL": f"{self.url}/api/v4",
            "CI_JOB_NAME": "prompts",
            "CI_JOB_URL": f"{self.url}/shop/app/-/jobs/11",
            "CI_COMMIT_SHA": self.head,
            "CI_MERGE_REQUEST_PROJECT_ID": "3",
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_LABELS": ",".join(self.labels),
        }
