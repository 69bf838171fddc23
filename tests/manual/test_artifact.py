"""The page's programs read an artifact, in either form."""

from .runner import reading


def test_the_page(project, monkeypatch):
    with reading(project, "docs/artifact.md") as page:
        page.run_line("genesis-eval init")
        page.run_line("pytest cases")
        restoring = page.take("reduce(getitem").text

    repeats = [{"of": ["samples", 0, "prompt"], "at": [["samples", 1, "prompt"]]}]
    project.write(".genesis/report.json", {"samples": [{"prompt": "long"}, {}], "repeats": repeats})
    monkeypatch.chdir(project.root)
    names = {}
    exec(restoring, names)
    assert names["run"] == {"samples": [{"prompt": "long"}, {"prompt": "long"}]}
