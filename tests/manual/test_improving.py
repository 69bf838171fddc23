"""The page on A/B tests and the optimiser, with a model that is terse only when told to be."""

import csv

from .runner import reading

TERSE = "Answer with one word"


def test_the_page(project, server):
    def reply(seen):
        with (project.root / "cases/requests.csv").open(encoding="utf-8") as file:
            labels = {row["prompt"]: row["label"] for row in csv.DictReader(file)}
        label = labels.get(seen.prompt.strip())
        if label is None:  # Only the optimiser's writer is asked anything but a case.
            return f"```\n{TERSE}, which is the team's name.\n```"
        if TERSE in seen.said[0]:
            return label
        return "That is one for our specialists."

    server.reply = reply
    with reading(project, "docs/improving.md"):
        pass

    prompt = project.root / "cases/system.md"
    assert TERSE not in prompt.read_text("utf-8")
    project.git("apply", ".genesis/optimize/prompt.diff")
    assert TERSE in prompt.read_text("utf-8")
