"""The architecture page: its two additions work, and the files that it names exist."""

import re
import shutil

from ..support.project import REPOSITORY
from .runner import reading

PACKAGE = REPOSITORY / "pytest_genesis_eval"


def test_the_assertion_and_the_metric_can_be_added(project):
    with reading(project, "docs/architecture.md") as page:
        assertion = page.take('@register("ends-with")')
        metric = page.take("WORDS = Metric(")

    copy = project.root / "source/pytest_genesis_eval"
    shutil.copytree(PACKAGE, copy)
    (copy / "_checks/assertions/types/ends_with.py").write_text(assertion.text, "utf-8")
    metrics = copy / "_records/metrics.py"
    source = metrics.read_text("utf-8").replace("\nMETRICS = {", f"\n{metric.text}\nMETRICS = {{")
    source = source.replace("for metric in (\n", "for metric in (WORDS,\n")
    metrics.write_text(source, "utf-8")

    project.env["PYTHONPATH"] = str(copy.parent)
    checks = [{"type": "ends-with", "value": "three"}, {"type": "not-ends-with", "value": "two"}]
    project.suite([{"prompt": "one two three", "assert": checks}], model='provider = "echo"')
    result = project.run("cases")
    assert result.code == 0, result
    assert result.suite["metrics"]["wordCount"] == 3


def test_the_files_that_it_names_exist():
    text = (REPOSITORY / "docs/architecture.md").read_text("utf-8")
    named = set(re.findall(r"`([\w/]+\.py)`", text))
    in_the_package = {name for name in named if not (REPOSITORY / name).exists()}
    assert in_the_package
    assert [name for name in in_the_package if not any(PACKAGE.rglob(name))] == []
