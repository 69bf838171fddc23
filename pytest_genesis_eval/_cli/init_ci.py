"""Makes the files of `init --github` and `init --gitlab`, and says what is left for the user."""

from collections.abc import Sequence
from importlib.metadata import distribution
from os.path import relpath
from pathlib import Path

from .._suite.layout import has_root_file, project_root
from .._suite.starter.install_line import PACKAGE, install_line
from .._suite.starter.needs import Needs, project_install_command
from .._suite.starter.recipes import Service, recipe
from .._util.errors import InputError
from .._util.git import git

_PATHS = {"github": ".github/workflows/prompts.yml", "gitlab": ".gitlab/prompts.yml"}
_GITLAB_PIPELINE = ".gitlab-ci.yml"
_GITLAB_INCLUDE = f"include:\n  - local: {_PATHS['gitlab']}\n"


def ci_files(
    services: Sequence[Service], folder: Path, needs: Needs
) -> tuple[dict[str, str], list[str]]:
    """Returns the files, by path, that run this suite on these services, and the advice."""
    _check_is_at_the_top()
    line = install_line(distribution(PACKAGE), needs.extras)
    of_the_project = project_install_command(needs)
    # Ours comes first, so that pip looks in no registry if the project lists it by name.
    install = [line.command, of_the_project] if of_the_project else [line.command]
    root = project_root(folder.absolute()) if has_root_file(folder.absolute()) else Path()
    files = {
        _PATHS[service]: recipe(
            service,
            suite=_from_here(folder),
            state=_from_here(root / ".genesis"),
            install=install,
            variables=needs.variables,
        )
        for service in services
    }

    advice = [line.advice]
    if needs.runs_an_application and not of_the_project:
        advice.append("If your code needs other packages, add them to the job's `pip install`.")
    if needs.variables:
        advice.append(f"Store as CI secrets those that you use: {', '.join(needs.variables)}.")
    if "gitlab" in services:
        if Path(_GITLAB_PIPELINE).exists():
            advice.append(f"Add this to {_GITLAB_PIPELINE}:\n{_GITLAB_INCLUDE.rstrip()}")
        else:
            files[_GITLAB_PIPELINE] = _GITLAB_INCLUDE
    return files, advice


def _from_here(path: Path) -> str:
    return Path(relpath(path)).as_posix()


def _check_is_at_the_top() -> None:
    try:
        way_up = git(Path(), "rev-parse", "--show-cdup")
    except InputError:
        return  # There is no repository yet.
    if way_up:
        raise InputError(
            f"CI finds its jobs only at the top of the repository. Run this in {way_up}, "
            "and name the suite's folder from there."
        )
