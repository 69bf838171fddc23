"""The services that a program's SDKs would ask, and the variables that lead them to the relay."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..._util.environment import current_environment
from ..._util.errors import NoMeasurement
from ..._util.files import shown
from ..._util.secrets import STAND_IN


class _Service(NamedTuple):
    own_url: str
    key_variables: tuple[str, ...]
    other_variables: tuple[str, ...] = ()
    """Some libraries take the address from one of these."""


_ANTHROPIC = "https://api.anthropic.com"
_AZURE = "AZURE_OPENAI_ENDPOINT"
_SERVICES = {
    "OPENAI_BASE_URL": _Service(
        "https://api.openai.com/v1", ("OPENAI_API_KEY",), ("OPENAI_API_BASE", _AZURE)
    ),
    "ANTHROPIC_BASE_URL": _Service(
        _ANTHROPIC,
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        ("ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
    ),
    "GOOGLE_GEMINI_BASE_URL": _Service(
        "https://generativelanguage.googleapis.com",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
    ),
}
_KEY_VARIABLES = [name for service in _SERVICES.values() for name in service.key_variables]
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export +)?(\w+) *= *['"]?([^\s'"#]+)""", re.MULTILINE)
_MODELS_OF_A_DOTENV = (".example", ".sample", ".template")


class Upstreams:
    """Holds where each variable pointed before the relay took its place."""

    def __init__(self, words: Sequence[str], folders: tuple[Path, Path]) -> None:
        """`words` are the program's command, and `folders` the suite's and the project's."""
        names = [name for one, its in _SERVICES.items() for name in (one, *its.other_variables)]
        self._set = {name: url for name in names if (url := os.environ.get(name, "").strip())}
        self._urls = {name: service.own_url for name, service in _SERVICES.items()}
        if _AZURE in self._set:  # OpenAI's client for Azure refuses to start with both.
            del self._urls["OPENAI_BASE_URL"]
        self._urls |= self._set
        self._in_dotenv = [
            (file, name, value)
            for file in _dotenv_files(words, *folders)
            for name, value in _ASSIGNMENT.findall(file.read_text("utf-8", "replace"))
        ]

    def environment(self, relay_url: str) -> dict[str, str]:
        """Returns all the variables of a program that is to ask through the relay."""
        # A stand-in would keep the program from loading the real key.
        loadable = {name for _, name, _ in self._in_dotenv}
        variables = {
            name: value
            for name, value in current_environment().items()
            if not (name in loadable and value.startswith(STAND_IN))
        }
        # In the suite's folder, it may not find the project's file. A replay needs some key too.
        for name in loadable.intersection(_KEY_VARIABLES).difference(variables):
            files, values = zip(*((f, v) for f, n, v in self._in_dotenv if n == name), strict=True)
            if len(set(values)) == 1 and any(file.name == ".env" for file in files):
                variables[name] = values[0]
        direct = variables.get("no_proxy") or variables.get("NO_PROXY") or ""
        direct = direct if direct == "*" else f"{direct},127.0.0.1".lstrip(",")
        variables |= {"NO_PROXY": direct, "no_proxy": direct}
        return variables | {name: f"{relay_url}/{name}" for name in self._urls}

    def url(self, variable: str, path: str) -> str | None:
        """Returns the address that a request would have had, or None for an unknown variable."""
        base = self._urls.get(variable, "").rstrip("/")
        if base == _ANTHROPIC and not path.startswith("/v1/"):
            base += "/v1"  # The Vercel AI SDK takes this for a part of the base.
        return base + path if base else None

    def check_is_meant(self, variable: str, keys: Sequence[str]) -> None:
        """Raises NoMeasurement if our variable may have hidden an address of the program's own.

        Its key would then go to a host that it was never meant for.
        """
        if variable in self._set:
            return
        service = _SERVICES[variable]
        known = [("the environment", name, value) for name, value in current_environment().items()]
        known += [(shown(file), name, value) for file, name, value in self._in_dotenv]
        own_keys = {value.strip() for _, name, value in known if name in service.key_variables}
        doubts = [
            f"{place} sets {name}"
            for place, name, value in known
            if name in (variable, *service.other_variables)
            and value.strip().rstrip("/") not in ("", service.own_url)
        ]
        if not (keys and own_keys.issuperset(keys)):
            doubts.append(f"its key is not the one in {service.key_variables[0]}")
        if doubts:
            raise NoMeasurement(
                f"The program's request was not sent: it may not be meant for {service.own_url}, "
                f"since {doubts[0]}. Set {variable} to the right address before the run starts.",
                stops_run=True,
            )


def _dotenv_files(words: Sequence[str], folder: Path, root: Path) -> list[Path]:
    """Finds those from the suite's folder, and from each path in the command, up to the root."""
    named = (Path(os.path.normpath(folder / word.rpartition("=")[2])) for word in words)
    places = {place for path in (folder, *named) for place in (path, *path.parents)}
    # `Path.is_dir` raises for a word that is too long for a name, such as a script after `-e`.
    near = (one for one in places if one.is_relative_to(root) and os.path.isdir(one))  # noqa: PTH112
    files = {file for place in near for name in (".env*", "*.env") for file in place.glob(name)}
    readable = (one for one in files if os.access(one, os.R_OK) and one.is_file())
    return sorted(one for one in readable if one.suffix not in _MODELS_OF_A_DOTENV)
