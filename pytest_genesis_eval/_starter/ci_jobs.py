"""Makes the CI jobs of `init --github` and `init --gitlab`, and says what is left for the user.

A job needs secrets, this package and the project's own. Its template has places such as `<suite>`.
"""

import json
import re
import shlex
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import Distribution, distribution
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from .._suite.layout import TEST_FILE, files_in_suite, has_root_file, project_root
from .._util.errors import InputError
from .._util.files import path_from, read_text
from .._util.git import git
from . import PROVIDERS, starter_file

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
