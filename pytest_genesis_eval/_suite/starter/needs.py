"""Reads from a suite what a CI job must give it: secrets, extras and the project's own packages."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..._util.files import read_text
from . import PROVIDERS

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_CLOUD_VARIABLES = {
    "bedrock": ["AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"],
    "google": ["GOOGLE_API_KEY"],
}
# Nothing says which service an application calls, and a secret that does not exist is only empty.
_USUAL_KEYS = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]


@dataclass
class Needs:
    """A suite needs these in order to run on another machine."""

    variables: list[str] = field(default_factory=list)
    extras: set[str] = field(default_factory=set)
    runs_an_application: bool = False

    def add_variables(self, names: Iterable[str]) -> None:
        """Adds those of these environment variables that are not listed yet."""
        self.variables = list(dict.fromkeys([*self.variables, *names]))


def needs_of(settings: dict[str, Any], folder: Path) -> Needs:
    """Returns the needs of the suite in this folder, whose `genesis.toml` holds these settings."""
    needs = Needs()
    for role in ("model", "judge", "embeddings"):
        model = settings.get(role, {})
        needs.add_variables(_variables_of(model))
        if model.get("provider") in ("local", "cloud"):
            needs.extras.add(model["provider"])
        if model.get("provider") == "python":
            needs.runs_an_application = True
    if any(folder.rglob("*.xlsx")):
        needs.extras.add("xlsx")
    return needs


def _variables_of(model: dict[str, Any]) -> list[str]:
    provider = model.get("provider")
    usual = list(PROVIDERS[provider].variables) if provider in PROVIDERS else []
    if provider == "cloud":
        usual = _CLOUD_VARIABLES.get(model["name"].partition(":")[0], [])
    elif model.get("record_calls"):
        usual = _USUAL_KEYS
    if model.get("api_key_env"):
        usual = [model["api_key_env"], *(name for name in usual if not name.endswith("_API_KEY"))]

    with_variables = [model.get("url"), model.get("base_url"), model.get("headers")]
    named = [*usual, *model.get("key_variables", []), *_VARIABLE.findall(str(with_variables))]
    # The services set these themselves, and an empty secret would hide their values.
    return [name for name in named if not name.startswith(("GITHUB_", "CI_"))]


def project_install_command(needs: Needs) -> str | None:
    """Returns the command that installs the packages of the project in the working folder."""
    if Path("requirements.txt").is_file():
        return "pip install -r requirements.txt"
    if needs.runs_an_application and _is_a_package(Path("pyproject.toml")):
        return "pip install -e ."
    return None


def _is_a_package(pyproject: Path) -> bool:
    try:
        return pyproject.is_file() and "project" in tomllib.loads(read_text(pyproject))
    except tomllib.TOMLDecodeError:
        return False
