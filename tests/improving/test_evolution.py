"""Each kind of proposal, from production requests to its effect and back, in both modes."""

import json
import time

import pytest

from ..support.project import case, floor
from ..support.server import Raw, in_turn
from ..support.serving import serving

ROOT = "/api/v1/master-agent/evolution"
PAGE = [floor("a", 1, content="Sale", color="#000000")]
AUTONOMOUS = {"mode": "autonomous", "autoApplyLowRiskRules": True}


class Editor:
    def __init__(self, api, mode):
        self.api, self.mode = api, mode
        if mode == "autonomous":
            assert api.post(f"{ROOT}/config", json=AUTONOMOUS).json()["config"]["updatedAt"]

    def ask(self, prompt="Add a title", user="u1", action=None, **review):
        body = {"prompt": prompt, "currentConfig": [], "context": {"userId": user}}
        id = self.api.post("/api/ai/generate", json=body).json()["evalId"]
        if action:
            self.api.post("/api/eval/user-action", json={"evalId": id, "action": action, **review})
        return self.api.get(f"/api/eval/records/{id}").json()

    def state(self):
        return self.api.get(ROOT).json()

    def proposal(self, kind, *, gated=False):
        deadline = time.monotonic() + 60
        while True:
            [found] = [p for p in self.state()["proposals"] if p["proposalType"] == kind]
            if found["gate"] or not gated or self.mode == "controlled":
                return found
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def activate(self, kind, *, gated=False):
        proposal = self.proposal(kind, gated=gated)
        if self.mode == "controlled":
            assert (proposal["status"], self.state()["rules"]) == ("pending_review", [])
            self.post(f"proposals/{proposal['id']}/approve")
        assert self.proposal(kind)["status"] == {"controlled": "approved"}.get(
            self.mode, "auto_applied"
        )
        return proposal["id"]

    def post(self, path, status=200):
        assert self.api.post(f"{ROOT}/{path}").status_code == status


@pytest.fixture
def suite(project, server):
    project.write("cases/system.md", "Edit the page.\n")
    spare = f'[[fallbacks]]\nprovider = "openai"\nname = "spare"\nbase_url = "{server.url}"'
    cases = case("gate", prompt="Add a title", **{"assert": []})
    project.suite(cases, f'preset = "page"\n[prompt]\nsystem = "system.md"\n{spare}')
    server.reply = PAGE
    return project


@pytest.fixture(params=["controlled", "autonomous"])
def editor(request, suite):
    with serving(suite) as api:
        yield Editor(api, request.param)


def test_a_fast_path(editor, server, project):
    for user in ("u1", "u2", "u3"):
        assert editor.state()["proposals"] == []
        editor.ask(user=user, action="accept")
    id = editor.activate("fast_path_rule")
    hit = editor.ask(user="u4")
    assert (hit["generatedConfig"], hit["ruleIds"], len(server.requests)) == (PAGE, [id], 3)
    assert hit["autoEval"]["correctness"]["schemaValid"]
    assert {"fast_path_hit", "fast_path_miss"} <= {s["kind"] for s in editor.state()["signals"]}
    assert project.run().suite["calls"]["live"] == 1
    editor.ask(action="reject")
    assert (editor.state()["rules"][0]["status"], editor.ask()["model"]) == ("retired", "mock")
    editor.post(f"rules/{id}/revert", 409)


def test_a_routing_preference(editor, server):
    server.reply = lambda seen: PAGE if seen.body["model"] == "spare" else Raw("down", 503)
    for _ in range(3):
        editor.ask()
    id = editor.activate("routing_preference_patch", gated=True)
    server.reply = PAGE
    assert editor.ask()["model"] == "spare"
    editor.post(f"rules/{id}/revert")
    assert editor.ask()["model"] == "mock"
    assert editor.state()["runLogs"][0]["step"] == "reverted"


@pytest.mark.parametrize(
    ("review", "note"),
    [
        (
            {"action": "modify", "finalConfig": [floor("a", 1, content="Sale", color="#ff0000")]},
            "#ff0000",
        ),
        ({"action": "reject", "feedback": "不好。我喜欢红色"}, "我喜欢红色"),
    ],
    ids=["edit", "statement"],
)
def test_one_users_memory_never_reaches_another(editor, server, project, review, note):
    for user in ("u1", "u1", "u2", "u3", "u1"):
        assert editor.state()["proposals"] == []
        editor.ask(user=user, **review)
    id = editor.activate("memory_patch", gated=True)
    personal = [floor("a", 1, content="personal")]
    server.reply = lambda seen: personal if note in seen.prompt else PAGE
    for _ in range(3):
        assert editor.ask(action="accept")["generatedConfig"] == personal
    # Not even through a fast path that was learnt from those answers.
    editor.api.post(f"{ROOT}/proposals/{editor.proposal('fast_path_rule')['id']}/approve")
    assert editor.ask()["model"] == "(fast path)"
    for other in ("u2", "U1", None):
        assert editor.ask(user=other)["generatedConfig"] == PAGE
    editor.post(f"rules/{id}/revert")
    assert editor.ask()["generatedConfig"] == PAGE
    editor.state()
    project.command("records", "delete", "--user", "u1")
    assert '"u1"' not in json.dumps(editor.state())


def test_a_prompt_patch_is_never_applied_by_itself(editor, server, project):
    server.reply = in_turn(*[[floor("a", 1)], PAGE] * 3)
    for _ in range(3):
        editor.ask()
    proposal = editor.proposal("prompt_patch")
    assert proposal["status"] == "pending_review"
    editor.post(f"proposals/{proposal['id']}/approve")
    assert editor.ask()["messages"][0]["content"] == "Edit the page."
    editor.post(f"rules/{proposal['id']}/revert")
    project.git("apply", str(project.write("patch", proposal["payload"]["diff"].encode())))
    assert "data.content is required" in (project.root / "cases/system.md").read_text("utf-8")


def test_the_gate_holds_a_harmful_rule_back_and_a_rejected_one_stays_away(
    suite, server, database_url
):
    suite.env["GENESIS_DATABASE_URL"] = database_url
    server.reply = lambda seen: "no" if "quoted as data" in seen.prompt else PAGE
    with serving(suite) as api:
        editor = Editor(api, "autonomous")
        for _ in range(3):
            editor.ask("Add a title. I prefer chaos")
        proposal = editor.proposal("memory_patch", gated=True)
        assert (proposal["status"], "Gate: fail" in proposal["gate"]) == ("pending_review", True)
        assert suite.command("evolution", "reject", proposal["id"]).code == 0
        for _ in range(3):
            editor.ask("Add a title. I prefer chaos")
        assert editor.proposal("memory_patch")["status"] == "rejected"
        editor.post(f"proposals/{proposal['id']}/approve", 409)
        editor.post("proposals/nope/approve", 404)


def test_a_fast_path_ends_when_the_prompt_changes(suite):
    with serving(suite) as api:
        editor = Editor(api, "autonomous")
        for _ in range(3):
            editor.ask(action="accept")
        editor.activate("fast_path_rule")
    suite.write("cases/system.md", "Edit the page well.")
    with serving(suite) as api:
        editor = Editor(api, "controlled")
        assert (editor.ask()["model"], editor.state()["rules"][0]["status"]) == ("mock", "retired")
