"""Makes the CI jobs of `init --github` and `init --gitlab`, and says what is left for the user.

A job needs secrets, this package and the project's own. Its template has places such as `<suite>`.
"""

import json
import re
import shlex
import sys
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import Distribution, distribution
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from .._models.input_hashes import matching_files
from .._suite.layout import TEST_FILE, files_in_suite, has_root_file, project_root
from .._util.errors import InputError
from .._util.files import path_from, read_text
from .._util.git import git
from .._util.processes import words_of
from . import PROVIDERS, UPDATE_LABEL, starter_file
from .gitlab_pipeline import INCLUDE_LINES, JOB_FILE, PIPELINE_FILE, Pipeline
from .node_setup import node_places, package_file

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_FOR_NODE = re.compile(r"(?s) +<node>\n(.*?) +</node>\n")
_ON_THIS_MACHINE = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(?=[:/]|$)")
_ORIGIN = re.compile(r"^https?://[^/]*")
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
_PATHS = {"github": ".github/workflows/prompts.yml", "gitlab": JOB_FILE}
_LOCKED = "/tmp/locked.txt"
_EXPORT_BY_LOCK_FILE = {
    "uv.lock": f"uv export --frozen --quiet --no-emit-package {PACKAGE} --output-file {_LOCKED}",
    "poetry.lock": "uv tool run --with poetry-plugin-export poetry export --all-groups "
    f"--output {_LOCKED}",
}
_ASKED_TO_DRAW = (
    "github.event_name == 'workflow_dispatch' || "
    f"contains(github.event.pull_request.labels.*.name, '{UPDATE_LABEL}')"
)
_LAST_STEPS = {
    "github": """\
On GitHub, the job blocks no merge until you finish the setup:
  1. Commit the workflow to your main branch, with the suite and its baseline.
  2. Make `gate` a required check of that branch, and require branches to be up to date.
     With a merge queue, keep "Only merge non-failing pull requests" on instead.
  3. Create the label `accept-prompt-change`, with which a reviewer accepts a change.
  4. Create the label `update-baseline`, which has the job draw and commit the baseline.""",
    "gitlab": """\
On GitLab, the job blocks no merge until you finish the setup:
  1. Commit the job to your main branch, with the suite and its baseline.
  2. Turn on "Pipelines must succeed", and add a nightly schedule with the description `prompts`.
  3. Create the label `accept-prompt-change`, with which a reviewer accepts a change.
  4. Create the label `update-baseline`, which has the job draw the baseline for you to commit.
  5. Open a merge request, and see that `prompts` is in its pipeline.""",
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
    runs_a_program: bool = False
    package_files: set[Path] = field(default_factory=set)
    """Node's packages are installed from these."""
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
        if matching_files("**/*.xlsx", folder):
            needs.extras.add("xlsx")
        model = settings.get("model", {})
        program = model.get("command") or model.get("start")
        needs.runs_a_program |= bool(program)
        paths = [folder, *(folder / word for word in (words_of(program) if program else []))]
        needs.package_files.update(filter(None, map(package_file, paths)))
    # Any case may have a limit on cost, which holds here only thanks to the price list.
    if find_spec("genai_prices"):
        needs.extras.add("prices")
    return needs


def _add_needs_of_model(needs: Needs, model: dict[str, Any]) -> None:
    if model.get("start"):  # The run starts that server itself, and gives it its port.
        model = {"record_calls": True} | model | {"url": _ORIGIN.sub("", model["url"])}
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


def _install_commands(ours: str, needs: Needs) -> list[str]:
    """Returns the commands that install this package, and those of the project in this folder."""
    for lock_file, export in _EXPORT_BY_LOCK_FILE.items():
        if Path(lock_file).is_file():
            locked = f'uv pip install --python "$(command -v python)" -r {_LOCKED}'
            # uv's list has the project itself, and Poetry's does not.
            lacks_itself = lock_file == "poetry.lock" and needs.runs_an_application
            itself = ["pip install --no-deps -e ."] if lacks_itself and _is_a_package() else []
            # Ours comes last, so that a locked version gives way only if we cannot run with it.
            return ["pip install uv", export, locked, *itself, ours]
    # Ours comes first, so that pip looks in no registry if the project lists it by name.
    if Path("requirements.txt").is_file():
        return [ours, "pip install -r requirements.txt"]
    if needs.runs_an_application and _is_a_package():
        return [ours, "pip install -e ."]
    return [ours]


def _is_a_package() -> bool:
    pyproject = Path("pyproject.toml")
    try:
        tables = tomllib.loads(read_text(pyproject)) if pyproject.is_file() else {}
    except tomllib.TOMLDecodeError:
        return False
    poetry = tables.get("tool", {}).get("poetry", {})
    return bool(poetry.get("package-mode", "project" in tables or "name" in poetry))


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
    install = _install_commands(line.command, needs)
    root = project_root(folder.absolute()) if has_root_file(folder.absolute()) else Path()
    files = {
        _PATHS[service]: _job(
            service,
            suite=path_from(Path(), folder),
            state=path_from(Path(), root / ".genesis"),
            install=install,
            needs=needs,
        )
        for service in services
    }

    advice = [line.advice]
    if needs.runs_an_application and install == [line.command]:
        advice.append("If your code needs other packages, add them to the job's `pip install`.")
    if needs.runs_a_program:
        done = "installs your Node packages" if needs.package_files else "sets up only Python"
        advice.append(f"The job {done}. Add what else your program needs, such as a build.")
    advice += _about_access(needs)
    if "gitlab" in services:
        if Path(PIPELINE_FILE).exists():
            advice += _about_the_pipeline(Pipeline(Path()))
        else:
            files[PIPELINE_FILE] = INCLUDE_LINES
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
            "code reads, such as OPENAI_BASE_URL."
        )
    if needs.signs_in_to_google:
        yield "Add a step that signs in to Google Cloud, before the job runs pytest."
    if needs.local_host:
        yield (
            f"The settings name a server at {needs.local_host}, which CI cannot reach. "
            "Start one in the job, or name another address."
        )


def _about_the_pipeline(pipeline: Pipeline) -> Iterator[str]:
    """Yields how to add the job to a GitLab pipeline. Raises InputError if that would skip it."""
    findings = pipeline.about_the_workflow()
    if findings.faults:
        raise InputError("\n".join([*findings.faults, "Then run this again. Nothing was written."]))
    if not pipeline.includes_the_job:
        yield f"Add this to {PIPELINE_FILE}:\n{INCLUDE_LINES.rstrip()}"
        if "include" in pipeline.keys:
            yield "It has an `include` already, so add the entry to that one."
    yield from findings.doubts
    if pipeline.lacks_the_stage:
        yield "Its `stages` lack `test`. Add that, or give `prompts` a `stage` of yours."
    yield (
        "A merge will then depend on the merge request pipeline alone, so give your other jobs "
        "a rule that runs them there too. `genesis-eval check` then reads the pipeline again."
    )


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


def _job(service: Service, *, suite: str, state: str, install: Sequence[str], needs: Needs) -> str:
    """Returns the job that runs these `install` commands and then the suite in this folder.

    `state` is the path of `.genesis`.
    """
    text = starter_file(f"{service}.yml")
    text = _FOR_NODE.sub(r"\1" if needs.package_files else "", text)
    if needs.package_files:
        for place, lines in node_places(sorted(needs.package_files)).items():
            text = _with_lines(text, place, lines)
    # The project's packages are known to work on the Python that runs this.
    text = text.replace("<python>", f"{sys.version_info.major}.{sys.version_info.minor}")
    text = _with_lines(text, "<install>", install)
    text = _with_lines(text, "<install-alone>", [install_line(distribution(PACKAGE), ()).command])
    text = _with_lines(text, "<draw>", starter_file("draw.sh").splitlines())
    text = text.replace("<asked-to-draw>", _ASKED_TO_DRAW).replace("<update-label>", UPDATE_LABEL)
    secrets = [f"{name}: ${{{{ secrets.{name} }}}}" for name in needs.secrets or [_EXAMPLE_KEY]]
    text = _with_lines(text, "<secrets>", secrets)
    # In a key's value YAML reads the path, and anywhere else the shell does.
    text = re.sub(r"(?<=[:-] )<state>", lambda _: state, text)
    return text.replace("<state>", shlex.quote(state)).replace("<suite>", shlex.quote(suite))


def _with_lines(text: str, place: str, lines: Sequence[str]) -> str:
    """Puts the lines where `place` stands alone on a line, with its indentation."""
    return re.sub(
        rf"(?m)^( +){place}$", lambda found: "\n".join(found[1] + line for line in lines), text
    )
