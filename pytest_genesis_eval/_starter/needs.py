"""Works out what a CI job needs to run a suite: secrets, this package and the project's own."""

import json
import re
import shlex
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import Distribution
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from .._suite.layout import TEST_FILE, files_in_suite
from .._util.files import read_text
from . import PROVIDERS

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_ON_THIS_MACHINE = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(?=[:/]|$)")
_OWN_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com/v1"}
_CLOUD_VARIABLES = {
    "bedrock": ["AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"],
    "google": ["GOOGLE_API_KEY"],
    "google-cloud": ["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"],
}
# Nothing says which service an application calls, and a secret that does not exist is only empty.
_USUAL_KEYS = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]

PACKAGE = "pytest-genesis-eval"
_WHEEL_FOLDER = "vendor"
_THIS_MACHINE = (None, "localhost", "127.0.0.1", "::1")


@dataclass
class Needs:
    """Suites need these in order to run on another machine."""

    variables: list[str] = field(default_factory=list)
    """The settings call for these environment variables."""
    guessed_keys: list[str] = field(default_factory=list)
    """An application may read any of these, or none."""
    extras: set[str] = field(default_factory=set)
    runs_an_application: bool = False
    signs_in_to_google: bool = False
    local_host: str | None = None
    """The settings name a server on this machine by this host."""

    def add_variables(self, names: Iterable[str]) -> None:
        """Adds those of these environment variables that are not listed yet."""
        self.variables = list(dict.fromkeys([*self.variables, *names]))

    @property
    def secrets(self) -> list[str]:
        """The job passes on the secrets of these names."""
        return list(dict.fromkeys([*self.variables, *self.guessed_keys]))


def needs_of(suites: Mapping[Path, dict[str, Any]]) -> Needs:
    """Returns the needs of the suites in these folders, each given with its `genesis.toml`."""
    needs = Needs()
    for folder, settings in suites.items():
        for role in ("model", "judge", "embeddings"):
            _add_needs_of_model(needs, settings.get(role, {}))
        if "model" not in settings or any(files_in_suite(folder, set(), TEST_FILE.fullmatch)):
            needs.runs_an_application = True
            needs.guessed_keys = _USUAL_KEYS
        if any(folder.rglob("*.xlsx")):
            needs.extras.add("xlsx")
    # Any case may have a limit on cost, which holds here only thanks to the price list.
    if find_spec("genai_prices"):
        needs.extras.add("prices")
    return needs


def _add_needs_of_model(needs: Needs, model: dict[str, Any]) -> None:
    needs.add_variables(_variables_of(model))
    if model.get("provider") in ("local", "cloud"):
        needs.extras.add(model["provider"])
    if model.get("provider") == "python":
        needs.runs_an_application = True
    if model.get("record_calls"):
        needs.guessed_keys = _USUAL_KEYS
    if _cloud_service(model) == "google-cloud" and not model.get("api_key_env"):
        needs.signs_in_to_google = True
    if local := _ON_THIS_MACHINE.match(model.get("base_url") or model.get("url") or ""):
        needs.local_host = local[1]


def _cloud_service(model: dict[str, Any]) -> str:
    return str(model["name"]).partition(":")[0] if model.get("provider") == "cloud" else ""


def _usual_variables(model: dict[str, Any]) -> list[str]:
    provider = model.get("provider")
    if provider == "cloud":
        return _CLOUD_VARIABLES.get(_cloud_service(model), [])
    base_url = model.get("base_url", "").rstrip("/")
    if provider in _OWN_URLS and base_url not in ("", _OWN_URLS[provider]):
        return []  # The service's own key is not sent to another server.
    return list(PROVIDERS[provider].variables) if provider in PROVIDERS else []


def _variables_of(model: dict[str, Any]) -> list[str]:
    usual = _usual_variables(model)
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


class InstallLine(NamedTuple):
    """A job installs the package with this command, once the user has followed the advice."""

    command: str
    advice: str


def install_line(installed: Distribution, extras: Collection[str]) -> InstallLine:
    """Returns the line for this copy. It never asks a registry, where the name is anyone's."""
    brackets = f"[{','.join(sorted(extras))}]" if extras else ""
    origin = _origin_of(installed)
    if origin is None or urlsplit(origin["url"]).hostname in _THIS_MACHINE:
        return _from_a_committed_wheel(installed, origin, brackets)

    address = _address(origin)
    advice = f"The job installs {address}, so it must be able to read that address."
    if _without_credentials(origin["url"]) != origin["url"]:
        advice += " Its credentials and its query were left out."
    requirement = f"{PACKAGE}{brackets} @ {address}"
    return InstallLine(f"pip install {shlex.quote(requirement)}", advice)


def _origin_of(installed: Distribution) -> dict[str, Any] | None:
    """Reads the installer's note (PEP 610), which an install from an index does not leave."""
    try:
        origin: dict[str, Any] = json.loads(installed.read_text("direct_url.json") or "")
        urlsplit(origin["url"])
    except (ValueError, LookupError, TypeError):
        return None
    return origin


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    user, _, host = parts.netloc.rpartition("@")
    if user == "git" and parts.scheme == "ssh":  # Everyone has this name on a forge.
        host = parts.netloc
    # A signed address has its token in the query.
    return parts._replace(netloc=host, query="", fragment="").geturl()


def _address(origin: dict[str, Any]) -> str:
    """Writes the origin as pip takes it, pinned to its commit or its hash."""
    address = _without_credentials(origin["url"])
    if "vcs_info" in origin:
        address = f"{origin['vcs_info']['vcs']}+{address}@{origin['vcs_info']['commit_id']}"
    fragments = []
    sha256 = origin.get("archive_info", {}).get("hashes", {}).get("sha256")
    if sha256:
        fragments.append(f"sha256={sha256}")
    if origin.get("subdirectory"):
        fragments.append(f"subdirectory={origin['subdirectory']}")
    return f"{address}#{'&'.join(fragments)}" if fragments else address


def _from_a_committed_wheel(
    installed: Distribution, origin: dict[str, Any] | None, brackets: str
) -> InstallLine:
    if origin is None:
        source = "PATH/TO/YOUR/CLONE"
    elif origin["url"].startswith("file:") and "vcs_info" not in origin:
        source = url2pathname(urlsplit(origin["url"]).path)
    else:
        source = _address(origin)
    # An environment that uv made has no pip.
    pip = "uvx pip" if (installed.read_text("INSTALLER") or "").strip() == "uv" else "pip"
    wheel = f"{_WHEEL_FOLDER}/{PACKAGE.replace('-', '_')}-{installed.version}-py3-none-any.whl"
    advice = (
        "This copy came from no address that CI can reach, so the job installs a wheel from your "
        "repository. Make it, and commit it:\n"
        f"  {pip} wheel --no-deps --wheel-dir {_WHEEL_FOLDER} {shlex.quote(source)}\n"
        f"  git add --force {wheel}"
    )
    return InstallLine(f"pip install {shlex.quote(wheel + brackets)}", advice)
