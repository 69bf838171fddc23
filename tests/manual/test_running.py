"""The page on running: a dry run, a budget that is used up, and shards."""

from .runner import reading


def test_the_page(project):
    with reading(project, "docs/running.md") as page:
        page.run_until("`prune` removes")
        page.run_line("pytest cases")
        assert "Calls: 1 live, 2 replayed." in page.output
        recordings = sorted(project.root.glob(".genesis/recordings/**/*.json"))
        assert len(recordings) == 3
        page.edit("cases/user.md", "short, polite", "polite")
        page.run_until("called **shards**")
        assert "Would remove 3 recordings." in page.output
        assert all(path.exists() for path in recordings)
