"""The gate's rules: a branch that drops its checks, a baseline's outcomes, and a comparison."""

import shutil

from .runner import reading


def test_the_page(project):
    artifact = project.root / ".genesis/report.json"
    with reading(project, "docs/gate-rules.md") as page:
        page.run_line("genesis-eval init")
        page.run_line("pytest cases --genesis-update-baseline")
        shutil.copy(artifact, project.root / "old.json")
        page.start_git()
        project.git("switch", "--quiet", "--create", "unsigned")
        page.edit("cases/user.md", 'Sign it "The Support Team".\n', "")
        page.run_line("pytest cases  # exits 1")
        shutil.copy(artifact, project.root / "new.json")
        page.edit("cases/cases.yaml", "    - { type: icontains, value: support team }\n", "")

        page.check_shown('"outcomes"', "cases/genesis.baseline.json")
