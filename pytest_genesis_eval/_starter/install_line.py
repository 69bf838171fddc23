"""Works out how a CI job can install the package, from where this copy was installed."""

import json
import shlex
from collections.abc import Collection
from importlib.metadata import Distribution
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

PACKAGE = "pytest-genesis-eval"
_WHEEL_FOLDER = "vendor"
_THIS_MACHINE = (None, "localhost", "127.0.0.1", "::1")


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
