"""The page on evolution: three acceptances become a fast path."""

import re

from pytest_genesis_eval import EvalSDK

from .runner import reading


def test_the_page(project):
    with reading(project, "docs/evolution.md") as page:
        approval = page.take("approve ID")
        proposal_id = re.search(r"(\w+) +fast_path_rule", page.output)[1]
        page.run_line(approval.text.replace("ID", proposal_id))

    with EvalSDK(project.root / "cases") as sdk:
        record = sdk.generate("When do you open?", context={"userId": "u4"})
    assert record["model"] == "(fast path)"
