"""The browser asks before a reload or a closed tab would drop work that is not saved."""

from playwright.sync_api import expect

from ..support.records import answered
from .in_process import Dashboard


def asks_before_leaving(page):
    return page.evaluate("!dispatchEvent(new Event('beforeunload', { cancelable: true }))")


def test_a_draft_with_typing_holds_the_tab_from_any_view(project, server, page):
    project.suite([])
    with Dashboard(project) as dashboard:
        page.goto(f"{dashboard.url}/#/playground")
        page.get_by_label("Request").fill("hello")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Feedback")).to_be_visible()
        assert not asks_before_leaving(page)

        page.get_by_label("Feedback").fill("Too short")
        page.get_by_role("link", name="Runs").click()
        expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
        assert asks_before_leaving(page)

        page.go_back()
        page.get_by_role("button", name="Reject").click()
        expect(page.get_by_text("Rejected.")).to_be_visible()
        assert not asks_before_leaving(page)


def test_a_label_holds_the_tab_until_its_latest_form_is_saved(project, page):
    project.suite([])
    page.expected_errors.append("ERR_FAILED")
    with Dashboard(project) as dashboard:
        records = dashboard.service.records
        records.add(answered("first", 10), answered("second", 90))
        page.goto(f"{dashboard.url}/#/annotate")
        page.get_by_label("Your name").fill("Ann")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Ask first")).to_be_visible()

        held = []
        page.route("**/human-eval", lambda route: held.append(route), times=1)
        page.keyboard.type("111early\n")
        expect(page.get_by_text("Ask second")).to_be_visible()
        asked_while_sending = asks_before_leaving(page)
        held[0].abort()
        expect(page.get_by_role("alert")).to_contain_text("are not saved")
        asked_after_failing = asks_before_leaving(page)

        page.keyboard.press("p")
        expect(page.get_by_label("Comment")).to_have_value("early")
        page.get_by_label("Comment").fill("later")
        page.get_by_role("button", name="Send them again").click()
        expect(page.get_by_text("1 of 2 unlabelled")).to_be_visible()
        assert [label.comments for label in records.get("first").human_eval] == ["later"]
        assert asked_while_sending
        assert asked_after_failing
        assert not asks_before_leaving(page)
