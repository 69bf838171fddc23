"""The page leads from a spreadsheet to a blocked merge."""

import tomllib

from pytest_genesis_eval._suite.readers.columns import Columns

from .runner import reading

QUEUE_OF_WORD = {"charged": "billing", "parcel": "shipping", "log in": "account"}


def obedient_model(seen):
    if "refund" in seen.prompt:
        return "shipping" if "Refunds belong to shipping" in seen.said[0] else "billing"
    return next(queue for word, queue in QUEUE_OF_WORD.items() if word in seen.prompt)


def test_the_page(project, server):
    server.reply = obedient_model
    (project.root / "pytest.ini").unlink()
    with reading(project, "docs/formats.md") as page:
        page.start_git()
        page.run_until("Now change the prompt")
        page.edit("cases/system.md", "belong to billing", "belong to shipping")
        assertion = page.take("[[assert]]").text
        columns = Columns(tomllib.loads(page.take("Height =").text)["columns"], [])
        yaml_case = page.take("long-complaint").text
    assert server.requests[-1].body["temperature"] == 0
    assert "Gate: pass." in page.output

    row = {"prompt": "Why?", "Ticket #": "7", "Notes": "old", "schema": "v2", "Height": "40"}
    assert columns.case(columns.fields_of(list(row)), row) == {
        "id": "7",
        "prompt": "Why?",
        "vars": {"schema": "v2", "height": 40},
    }

    page.edit("cases/genesis.toml", "[variants.short]", f"{assertion}[variants.short]")
    project.write("cases/with-files.yaml", yaml_case)
    project.write("cases/_data/complaint.txt", "I am not amused.")
    project.write("cases/_data/receipt.png", b"\x89PNG\r\n\x1a\n")
    server.reply = {"queue": "billing"}
    page.run_line("pytest cases --genesis-mode=live  # exits 1")
    statuses = [case["status"] for case in page.results[-1].suite["cases"]]
    assert statuses == ["passed", "passed", "failed", "failed", "passed"]
    (parts,) = [prompt for prompt in server.prompts if isinstance(prompt, list)]
    assert {part.get("text", part["type"]) for part in parts} == {"I am not amused.", "image_url"}
