"""Fills in the CI jobs for GitHub and GitLab, whose templates have places such as `<suite>`."""

import re
import shlex
from collections.abc import Sequence
from typing import Literal

from . import starter_file

Service = Literal["github", "gitlab"]
# A suite that needs no key yet gets this line to edit. A secret that does not exist is only empty.
_EXAMPLE_KEY = "OPENAI_API_KEY"


def recipe(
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
