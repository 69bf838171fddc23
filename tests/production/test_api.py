"""The server, over real HTTP."""

import pytest

from ..support.project import case, floor
from ..support.server import Raw, closed_port
from ..support.serving import serving

TITLE = [floor("a", 1, content="Sale")]
ASK = {"prompt": "Add a title", "currentConfig": [], "context": {"userId": "u1"}}


def test_from_a_request_to_the_statistics(project, server, database_url):
    project.suite([], 'preset = "page"')
    project.env["GENESIS_DATABASE_URL"] = database_url
    server.reply = TITLE
    with serving(project) as api:
        answers = [api.post("/api/ai/generate", json=ASK).json() for _ in range(3)]
        assert (answers[0]["config"], answers[0]["success"], len(server.requests)) == (
            TITLE,
            True,
            3,
        )
        first, second, _ = (answer["evalId"] for answer in answers)
        for path, body in (
            ("user-action", {"evalId": first, "action": "modify", "reviewDuration": 1.5}),
            ("events", {"evalId": first, "event": "ai_draft_accepted"}),
            ("events", {"evalId": second, "event": "ai_draft_accepted"}),
            (f"records/{first}/human-eval", {"correctness": 5, "intentMatch": 4, "quality": 3}),
        ):
            assert api.post(f"/api/eval/{path}", json=body).status_code == 200
    with serving(project) as api:  # the first was killed
        record = api.get(f"/api/eval/records/{first}").json()
        assert (record["userAction"], record["humanEval"][0]["intentMatch"]) == ("modify", 4)
        page = api.get("/api/eval/records?hasErrors=false&minScore=0&limit=1&offset=1").json()
        assert ([record["id"] for record in page["records"]], page["total"]) == ([second], 3)
        assert api.get("/api/eval/stats").json()["userAcceptanceRate"] == pytest.approx(
            1 / 3, abs=1e-4
        )
        assert api.get("/api/eval/stats?userAction=accept").json()["totalRecords"] == 1
        assert "/api/eval/events" in api.get("/openapi.json").json()["paths"]


def test_fallbacks_serve_live_requests_only(project, server):
    project.env["THE_KEY"] = "sk-0123456789abc"
    fallback = f'[[fallbacks]]\nprovider = "openai"\nname = "spare"\nbase_url = "{server.url}"\n'
    nowhere = f"http://127.0.0.1:{closed_port()}"
    down = f'provider = "openai"\nname = "main"\nbase_url = "{nowhere}"\nretries = 0'
    project.suite(case("a"), fallback + 'api_key_env = "THE_KEY"', down)
    assert (project.run().code, server.requests) == (75, [])
    with serving(project) as api:
        answer = api.post("/api/ai/generate", json=ASK).json()
        assert answer["config"] == "ok"
        assert api.get(f"/api/eval/records/{answer['evalId']}").json()["model"] == "spare"
        server.reply = Raw({"error": {"message": "no sk-0123456789abc"}}, 401)
        failed = api.post("/api/ai/generate", json=ASK | {"model": "main"})
        record = api.get(f"/api/eval/records/{failed.json()['evalId']}").json()
        assert (failed.status_code, "no [redacted]" in record["error"]["message"]) == (502, True)


def test_bad_input_names_the_field(project):
    project.suite([])
    with serving(project) as api:
        for path, body, status, named in (
            ("ai/generate", {}, 422, "prompt"),
            ("ai/generate", {"promt": "x"}, 422, "Did you mean 'prompt'"),
            ("ai/generate", ASK | {"context": {"userId": 7}}, 422, "context.userId"),
            ("ai/generate", ASK | {"model": "other"}, 422, "model: 'other' is not configured"),
            ("ai/generate", {"prompt": "x" * 5 * 1024 * 1024}, 413, "5 MB"),
            ("eval/user-action", {"evalId": "x", "action": "like"}, 422, "action"),
            ("eval/user-action", {"evalId": "x", "action": "accept"}, 404, "no record"),
            (
                "eval/records/x/human-eval",
                {"correctness": 0, "intentMatch": 1, "quality": 1},
                422,
                "correctness",
            ),
        ):
            response = api.post(f"/api/{path}", json=body)
            assert (response.status_code, named in response.json()["error"]) == (status, True), (
                response.text
            )
        for text in ("{", "[" * 100_000, '{"prompt": "\\ud800"}', '{"prompt": NaN}'):
            assert api.post("/api/ai/generate", content=text).status_code == 400
        for query in (
            "limit=-1",
            "startTime=soon",
            "minScore=nan",
            "offset=" + "9" * 30,
            "minscore=1",
        ):
            assert query.partition("=")[0] in api.get(f"/api/eval/records?{query}").json()["error"]
        assert api.get("/api/eval/records/x%00").status_code == 404
        assert api.get("/api/eval/stats", headers={"host": "example.com"}).status_code == 403
        assert (
            api.post(
                "/api/ai/generate", json=ASK, headers={"origin": "http://example.com"}
            ).status_code
            == 403
        )


def test_the_two_tokens(project):
    project.suite([])
    assert "set GENESIS_TOKEN" in project.command("serve", "--host", "0.0.0.0").out
    project.env |= {"GENESIS_TOKEN": "full-token", "GENESIS_EDITOR_TOKEN": "editor-token"}
    with serving(project) as api:
        for token, statuses in (
            ("x", (401, 401)),
            ("editor-token", (200, 403)),
            ("full-token", (200, 200)),
        ):
            headers = {"authorization": f"Bearer {token}"}
            generated = api.post("/api/ai/generate", json=ASK, headers=headers)
            assert (
                generated.status_code,
                api.get("/api/eval/records", headers=headers).status_code,
            ) == statuses
        assert api.get("/api/eval/stats").status_code == 401
