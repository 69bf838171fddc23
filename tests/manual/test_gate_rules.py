"""The gate's page: a blocked merge, a branch that drops its checks, and a comparison."""

import shutil

from .runner import reading


def test_the_page(project):
    artifact = project.root / ".genesis/report.json"
    with reading(project, "docs/gate-rules.md") as page:
        page.run_until('starts with "Sign it"')
        shutil.copy(artifact, project.root / "old.json")
        page.start_git()
        project.git("switch", "--quiet", "--create", "unsigned")
        page.edit("cases/user.md", 'Sign it "The Support Team".\n', "")

        page.run_until("Delete the two `icontains` checks")
        shutil.copy(artifact, project.root / "new.json")
        page.edit("cases/cases.yaml", "    - { type: icontains, value: support team }\n", "")

        page.check_shown("read the `outcomes`", "cases/genesis.baseline.json")
