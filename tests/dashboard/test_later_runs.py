"""The Overview never passes an older run off as the latest."""

from playwright.sync_api import expect

from ..support.project import case
from .in_process import Dashboard


def test_the_overview_names_a_later_run_that_could_not_load_the_suite(project, server, page):
    project.suite([case("a")])
    project.suite([case("b")], folder="other")
    project.run("cases", "--genesis-update-baseline")
    notice = page.locator("p.note")
    with Dashboard(project) as dashboard:
        page.goto(dashboard.url)
        expect(page.get_by_role("heading", level=1)).to_contain_text("Gate: pass")
        expect(notice).to_have_count(0)

        project.write("cases/genesis.toml", "[[")
        project.run("cases", "other", "--continue-on-collection-errors")
        page.reload()
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        assert notice.locator(".badge").all_text_contents() == ["incomplete"]
        expect(notice).to_contain_text("has no result for cases")
        notice.get_by_role("link").click()
        expect(page.locator(".verdict").first).to_contain_text("genesis.toml")

        for name, text in (("cut", '{"suites": ['), ("empty", ""), ("other", "{}")):
            project.write(f".genesis/runs/99990101000000000-{name}.json", text)
        for view in ("overview", "runs", "compare"):
            page.goto(f"{dashboard.url}/#/{view}")
            expect(page).to_have_title(f"{view.title()} · genesis-eval")
            expect(page.get_by_role("alert")).to_contain_text("3 runs cannot be read")
            expect(page.get_by_role("alert")).to_contain_text("-empty.json")
