"""The Evolution page shows what a decision rests on, and decides only what was meant."""

import httpx2
from playwright.sync_api import expect

from pytest_genesis_eval import EvalSDK

from ..improving.test_evidence import PAGE, write_suite
from ..support.server import Raw
from .in_process import Dashboard

ROOT = "/api/v1/master-agent/evolution"


def fill_with_proposals(project, server):
    write_suite(project)
    server.reply = PAGE
    with EvalSDK(project.root / "cases") as sdk:
        for action in ["accept"] * 4 + ["reject"]:
            feedback = "Too <b>plain</b>" if action == "reject" else None
            sdk.record_user_action(sdk.generate("Add a title", [])["id"], action, feedback=feedback)
        server.reply = lambda seen: PAGE if seen.body["model"] == "spare" else Raw("down", 503)
        for _ in range(3):
            sdk.generate("Add a footer", [])
        sdk.list_proposals()
        for note in ["Likes red", "Likes green", "Likes blue"] * 3:
            sdk.record_signal("user_preference", note, context={"userId": "u1"})


def test_deciding_on_evidence(project, server, page):
    fill_with_proposals(project, server)
    page.expected_errors.append("409")
    page.set_viewport_size({"width": 390, "height": 600})

    def card(title):
        return page.locator("section.card", has=page.get_by_role("heading", name=title))

    with Dashboard(project) as dashboard, httpx2.Client(base_url=dashboard.url) as api:
        page.goto(f"{dashboard.url}/#/evolution")
        fast_path = card("with no model call")
        expect(fast_path).to_contain_text("In favour: accepted answer × 4")
        expect(fast_path).to_contain_text("Against: rejected answer × 1")
        expect(fast_path).to_contain_text("Too <b>plain</b>")
        expect(fast_path.locator(".page")).to_contain_text("Sale")
        expect(card("Try spare first")).to_contain_text("mock failed: ")

        card("Likes blue").get_by_role("button", name="Approve").dblclick()
        expect(card("Log")).to_contain_text('Approved: Remember for "u1": Likes blue.')
        page.keyboard.press("Enter")
        reject = card("Likes green").get_by_role("button", name="Reject")
        reject.click()
        expect(card("Likes green").get_by_role("status")).to_contain_text("Rejected.")
        reject.click(force=True)  # as the late half of a double click does
        proposals = api.get(ROOT).json()["proposals"]
        statuses = [proposal["status"] for proposal in proposals]
        assert statuses == ["approved", "rejected", *["pending_review"] * 3]

        # A colleague decides first.
        [taken] = [one for one in proposals if one["proposalType"] == "fast_path_rule"]
        api.post(f"{ROOT}/proposals/{taken['id']}/reject")
        fast_path.get_by_role("button", name="Approve").click()
        expect(fast_path.get_by_text("is rejected already")).to_be_in_viewport()
        expect(fast_path.get_by_role("button", disabled=True)).to_have_text(["Approve", "Reject"])
        assert taken["id"] not in fast_path.inner_text()

        page.get_by_label("Mode").select_option("autonomous")
        expect(card("Log")).to_contain_text("The mode is now autonomous, and auto-apply is off.")
        assert not [one for one in proposals if one["id"] in card("Log").inner_text()]
        page.get_by_label("Apply low-risk rules").check()
        expect(page.get_by_text("Of 2 waiting proposals: 2 being tried")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        signal = {"kind": "model_correction", "content": "spare"}
        assert api.post(f"{ROOT}/signals", json=signal).json()["signal"]["kind"] == signal["kind"]
        assert api.post(f"{ROOT}/signals", json=signal | {"kind": "other"}).status_code == 422


def test_proposals_past_the_first_come_once_those_are_decided(project, server, page, monkeypatch):
    monkeypatch.setattr("pytest_genesis_eval._dashboard.evolution._MOST_WAITING_SHOWN", 1)
    fill_with_proposals(project, server)
    with Dashboard(project) as dashboard:
        page.goto(f"{dashboard.url}/#/evolution")
        expect(page.get_by_text("Decide on these and reload to see 4 more.")).to_be_visible()
        page.get_by_role("button", name="Reject").click()
        expect(page.get_by_text("It will not be proposed again.")).to_be_visible()
        page.reload()
        expect(page.get_by_text("to see 3 more.")).to_be_visible()
