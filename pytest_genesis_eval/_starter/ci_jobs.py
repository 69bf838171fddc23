"""Makes the CI jobs of `init --github` and `init --gitlab`, and says what is left for the user.

The jobs' templates have places such as `<suite>`.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, Literal

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from .._suite.layout import has_root_file, project_root
from .._util.errors import InputError
from .._util.files import path_from, read_text
from .._util.git import git
from . import starter_file
from .needs import PACKAGE, Needs, install_line, project_install_command

_PATHS = {"github": ".github/workflows/prompts.yml", "gitlab": ".gitlab/prompts.yml"}
_GITLAB_PIPELINE = ".gitlab-ci.yml"
_GITLAB_INCLUDE = f"include:\n  - local: {_PATHS['gitlab']}\n"
_LAST_STEPS = {
    "github": """\
On GitHub, the job blocks no merge until you finish the setup:
  1. Commit the workflow to your main branch, with the suite and its baseline.
  2. Make `gate` a required check of that branch, and require branches to be up to date.
  3. Create the label `accept-prompt-change`, with which a reviewer accepts a change.""",
    "gitlab": """\
On GitLab, the job blocks no merge until you finish the setup:
  1. Commit the job to your main branch, with the suite and its baseline.
  2. Turn on "Pipelines must succeed", and add a pipeline schedule for the nightly run.
  3. Create the label `accept-prompt-change`, with which a reviewer accepts a change.
  4. Open a merge request, and see that `prompts` is in its pipeline.""",
}

Service = Literal["github", "gitlab"]
# A suite that needs no key yet gets this line to edit. A secret that does not exist is only empty.
_EXAMPLE_KEY = "OPENAI_API_KEY"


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
        _PATHS[service]: _job(
            service,
            suite=path_from(Path(), folder),
            state=path_from(Path(), root / ".genesis"),
            install=install,
            variables=needs.secrets,
        )
        for service in services
    }

    advice = [line.advice]
    if needs.runs_an_application and not of_the_project:
        advice.append("If your code needs other packages, add them to the job's `pip install`.")
    advice += _about_access(needs)
    if "gitlab" in services:
        if Path(_GITLAB_PIPELINE).exists():
            advice += _about_the_pipeline(read_text(Path(_GITLAB_PIPELINE)))
        else:
            files[_GITLAB_PIPELINE] = _GITLAB_INCLUDE
    advice += [_LAST_STEPS[service] for service in services]
    return files, advice


def _about_access(needs: Needs) -> Iterator[str]:
    """Yields what the user must do so that the job can reach the models."""
    if needs.variables:
        yield f"Store as CI secrets those that you use: {', '.join(needs.variables)}."
    if needs.guessed_keys:
        yield (
            "The settings do not say which service your code calls. Store its key as a CI secret. "
            f"The job passes on {', '.join(needs.guessed_keys)}; add any other variable that your "
            "code reads."
        )
    if needs.signs_in_to_google:
        yield "Add a step that signs in to Google Cloud, before the job runs pytest."
    if needs.local_host:
        yield (
            f"The settings name a server at {needs.local_host}, which CI cannot reach. "
            "Start one in the job, or name another address."
        )


def _about_the_pipeline(text: str) -> Iterator[str]:
    """Yields how to add the job to a GitLab pipeline, and what there could keep it from running."""
    pipeline = _top_level_of(text)
    yield f"Add this to {_GITLAB_PIPELINE}:\n{_GITLAB_INCLUDE.rstrip()}"
    if "include" in pipeline:
        yield "It has an `include` already, so add the entry to that one."
    if "workflow" in pipeline:
        yield (
            "Its `workflow` must allow merge request pipelines. Otherwise `prompts` is left out "
            "in silence, and blocks no merge."
        )
    stages = pipeline.get("stages")
    if isinstance(stages, list) and "test" not in stages:
        yield "Its `stages` lack `test`. Add that, or give `prompts` a `stage` of yours."
    yield (
        "A merge will then depend on the merge request pipeline alone, so give your other jobs "
        "a rule that runs them there too."
    )


def _top_level_of(text: str) -> dict[str, Any]:
    """Reads a pipeline, which may follow a header and have GitLab's own tags."""
    try:
        documents = list(YAML().load_all(text))
    except YAMLError:
        return {}  # GitLab will say what is wrong with it.
    return documents[-1] if documents and isinstance(documents[-1], dict) else {}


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


def _job(
    service: Service, *, suite: str, state: str, install: Sequence[str], variables: Sequence[str]
) -> str:
    """Returns the job that runs these `install` commands and then the suite in this folder.

    `state` is the path of `.genesis`, and the `variables` are read from the service's secrets.
    """
    text = starter_file(f"{service}.yml")
    text = _with_lines(text, "<install>", install)
    secrets = [f"{name}: ${{{{ secrets.{name} }}}}" for name in variables or [_EXAMPLE_KEY]]
    text = _with_lines(text, "<secrets>", secrets)
    # In a key's value YAML reads the path, and anywhere else the shell does.
    text = re.sub(r"(?<=[:-] )<state>", lambda _: state, text)
    return text.replace("<state>", shlex.quote(state)).replace("<suite>", shlex.quote(suite))


def _with_lines(text: str, place: str, lines: Sequence[str]) -> str:
    """Puts the lines where `place` stands alone on a line, with its indentation."""
    return re.sub(
        rf"(?m)^( +){place}$", lambda found: "\n".join(found[1] + line for line in lines), text
    )
