"""The playground records what was done, loses nothing, and follows the suite's files."""

import json
import sys
import threading

import httpx2
import pytest
from playwright.sync_api import expect

from pytest_genesis_eval import EvalSDK
from pytest_genesis_eval._starter import suite_files

from ..support.project import floor
from ..support.server import Raw
from .in_process import Dashboard

GOOD = [floor("a", 1, content="Sale")]
EDITED = [floor("a", 1, content="Sold out")]
WITH_SYSTEM = '[prompt]\nsystem = "system.md"'
PLAYGROUND = "/api/dashboard/playground"


def ask(page, prompt):
    page.get_by_label("Request").fill(prompt)
    page.get_by_role("button", name="Generate").click()


def records_by_prompt(project):
    with EvalSDK(project.root / "cases") as sdk:
        return {record["prompt"]: record for record in sdk.query()}


def test_a_review_records_what_is_on_the_screen(project, server, page):
    project.suite([], 'preset = "page"')
    server.reply = GOOD
    accept = page.get_by_role("button", name="Accept")
    with Dashboard(project) as dashboard:
        page.goto(f"{dashboard.url}/#/playground")
        ask(page, "edited")
        page.get_by_text("Edit", exact=True).click()
        page.get_by_label("Feedback").fill("Shorter")
        for typed, said in (
            (" ", "Your edit is empty"),
            ("null", "Your edit is empty"),
            ("[", "Your edit is not JSON"),
            (json.dumps([floor("a", 1, content="x", color="red")]), "$[0].data.color"),
        ):
            page.get_by_label("The draft").fill(typed)
            accept.click()
            expect(page.get_by_role("status").last).to_contain_text(said)
        page.get_by_label("The draft").fill(json.dumps(EDITED))

        page.get_by_role("link", name="Runs").click()
        expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
        page.go_back()
        expect(page.get_by_label("Request")).to_have_value("edited")
        accept.dblclick()
        expect(page.get_by_text("Saved with your edit.")).to_be_visible()

        page.reload()
        assert json.loads(page.get_by_label("Current config").input_value()) == EDITED
        ask(page, "only laid out anew")
        page.get_by_text("Edit", exact=True).click()
        page.get_by_label("The draft").fill(json.dumps(GOOD))
        page.get_by_label("Feedback").fill("Fine")
        accept.click()
        expect(page.get_by_text("Accepted.")).to_be_visible()
    records = records_by_prompt(project)
    reviews = {prompt: (r["userAction"], r["userFeedback"]) for prompt, r in records.items()}
    assert reviews == {"edited": ("modify", "Shorter"), "only laid out anew": ("accept", "Fine")}
    assert records["edited"]["finalConfig"] == EDITED


def test_invalid_failed_and_hung_requests(project, server, page):
    project.suite([], 'preset = "page"')
    hung = threading.Event()
    replies = {
        "invalid": [floor("a", 1, content="x", color="red")],
        "prose": "I would rather not.",
        "down": Raw({"error": {"message": "The model is down."}}, 500),
    }

    def reply(seen):
        word = seen.prompt.split()[0]
        if word == "hang":
            hung.set()
            server.closing.wait()
        return replies.get(word, GOOD)

    server.reply = reply
    with Dashboard(project) as dashboard:
        page.goto(f"{dashboard.url}/#/playground")
        ask(page, "invalid")
        expect(page.locator("ul.bad")).to_contain_text("$[0].data.color")
        page.get_by_role("button", name="Accept").click()
        expect(page.get_by_text("The draft is not valid")).to_be_visible()
        expect(page.get_by_label("Current config")).to_have_value("[]")
        ask(page, "down")
        expect(page.get_by_text("The model is down.")).to_be_visible()
        expect(page.get_by_role("button", name="Accept")).to_have_count(0)

        ask(page, "prose")
        expect(page.locator("pre", has_text="I would rather not.")).to_be_visible()
        page.get_by_role("button", name="Accept").click()
        expect(page.get_by_text("no answer to accept")).to_be_visible()
        page.get_by_label("Feedback").fill("It refused")

        ask(page, "hang")
        expect(page.get_by_text("Asking the model…")).to_be_visible()
        assert hung.wait(30)
        page.get_by_label("Request").press("Enter")
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("You cancelled the request.")).to_be_visible()
        expect(page.get_by_role("heading", name="An earlier draft")).to_be_visible()
        page.get_by_role("button", name="Reject").click()
        expect(page.get_by_text("Rejected.")).to_be_visible()
    records = records_by_prompt(project)
    assert records["invalid"]["userAction"] is None
    assert records["prose"]["userFeedback"] == "It refused"
    assert "cancelled" in records["hang"]["error"]["message"]
    assert sum(prompt.startswith("hang") for prompt in server.prompts) == 1


def test_an_edited_prompt_is_used_and_named(project, server, page):
    project.suite([], WITH_SYSTEM)
    project.write("cases/system.md", "Old.")
    with Dashboard(project) as dashboard:
        page.goto(f"{dashboard.url}/#/playground")
        page.get_by_label("Request").fill("hello")
        project.write("cases/system.md", "New, for {{ shop }}.")
        page.reload()
        expect(page.locator("p.warn")).to_contain_text("system.md. The playground uses the edits")
        page.get_by_label("shop").fill("Ada's")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Draft unchecked")).to_be_visible()
        page.get_by_role("button", name="Accept").click()
        page.get_by_role("link", name="See its record").click()
        expect(page.locator("summary", has_text="Attempt 1")).to_contain_text("unchecked")
    assert server.requests[-1].said == ["New, for Ada's.", "hello"]


def test_the_page_names_only_the_model_that_answered(project, server, page):
    spare = f'[[fallbacks]]\nprovider = "openai"\nname = "spare"\nbase_url = "{server.url}"'
    project.suite([], spare)
    with Dashboard(project) as dashboard:
        page.goto(f"{dashboard.url}/#/playground")
        page.get_by_label("Model").select_option("spare")
        ask(page, "hello")
        expect(page.get_by_text("by spare")).to_be_visible()
        assert page.locator("p", has_text="mock").all_text_contents() == []


def test_only_the_playground_follows_edits_and_survives_a_broken_one(project, server):
    project.suite([], WITH_SYSTEM)
    project.write("cases/system.md", '{% include "tone.md" %}')
    project.write("cases/tone.md", "Old.")

    def system_prompt(path):
        answer = api.post(path, json={"prompt": "hello"})
        return server.requests[-1].said[0] if answer.is_success else answer.json()["error"]

    with (
        Dashboard(project) as dashboard,
        httpx2.Client(base_url=dashboard.url) as api,
        EvalSDK(project.root / "cases") as sdk,
    ):
        for name, text, expected in (
            ("tone.md", "New.", "New."),
            ("system.md", "{% if", "cannot be loaded"),
            ("system.md", '{% include "added.md" %}', "added.md"),
            ("added.md", "Added.", "Added."),
            ("added.md", "Again.", "Again."),
            ("genesis.toml", "[[", "genesis.toml"),
        ):
            project.write(f"cases/{name}", text)
            assert expected in system_prompt(f"{PLAYGROUND}/generate")
            assert system_prompt("/api/ai/generate") == "Old."
        assert "genesis.toml" in api.get(PLAYGROUND).json()["problem"]
        assert sdk.generate("hello")["messages"][0]["content"] == "Old."


def test_trying_an_edit_leaves_the_fast_paths_of_production_alone(project, server):
    project.suite([], WITH_SYSTEM)
    project.write("cases/system.md", "Old.")
    with EvalSDK(project.root / "cases") as sdk:
        for _ in range(3):
            sdk.record_user_action(sdk.generate("hello")["id"], "accept")
    with Dashboard(project) as dashboard, httpx2.Client(base_url=dashboard.url) as api:
        evolution = dashboard.service.evolution
        evolution.decide(evolution.overview().proposals[0].id, approve=True)
        project.write("cases/system.md", "New.")
        assert api.post(f"{PLAYGROUND}/generate", json={"prompt": "hello"}).json()["success"]
        assert [rule.status for rule in evolution.overview().rules] == ["active"]


@pytest.fixture
def starter(project, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    for name, text in suite_files("echo", "page").items():
        project.write(f"cases/{name}", text)
    return project


def test_the_starter_answers_the_placeholder_and_whatever_follows(starter, page):
    with Dashboard(starter) as dashboard, httpx2.Client(base_url=dashboard.url) as api:
        page.goto(f"{dashboard.url}/#/playground")
        placeholder = page.get_by_label("Request").get_attribute("placeholder")
        for _ in range(2):
            ask(page, placeholder)
            expect(page.get_by_role("heading", name="Draft valid")).to_be_visible()
            page.get_by_role("button", name="Accept").click()
            expect(page.get_by_text("Accepted.")).to_be_visible()
        for prompt in ("Add a red title saying 夏日特卖", "Change it", "Delete", "What?"):
            assert api.post("/api/ai/generate", json={"prompt": prompt}).json()["success"]

        starter.write("cases/stand_in.py", "def edit(request):\n    return []\n")
        page.reload()
        expect(page.locator("p.warn")).to_contain_text("Restart the server")


def test_the_edited_suite_is_closed_with_the_server(project, monkeypatch):
    closed = []

    async def close(experiment):
        closed.append(experiment)

    monkeypatch.setattr("pytest_genesis_eval._production.serving.Experiment.close", close)
    project.write("cases/system.md", "Be brief.")
    project.suite([], WITH_SYSTEM)
    with Dashboard(project) as dashboard:
        project.write("cases/system.md", "Be thorough.")
        assert httpx2.get(dashboard.url + PLAYGROUND).json()["editedFiles"]
        assert closed == []
    _edited, served = closed
    assert served is dashboard.service.answerer.experiment
