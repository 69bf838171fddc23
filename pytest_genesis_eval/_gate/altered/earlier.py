"""Finds the version of a suite that blame compares the present one with."""

from dataclasses import dataclass

from ..._models.dependencies import dependency_hashes
from ..._models.settings import WithDependencies
from ..._suite.layout import BASELINE_FILE, named_path
from ..._suite.suite import Suite
from ..._suite.written_suite import WrittenSuite
from ..._util.errors import InputError
from ..._util.git import git
from ..baseline import Baseline
from ..baseline_file import read_baseline
from ..loaded import LoadedSuite
from ..ref.suites import Ref

_OVERRIDES_UNDER_TEST = ("prompt", "model.name", "model.params", "correction")


@dataclass(frozen=True)
class Earlier:
    """The present suite is compared with this version."""

    name: str
    """Messages call it this, such as "main"."""
    written: WrittenSuite
    baseline: Baseline | None
    has_same_application: bool = True
    """The code and the files behind an application's answers are the present ones."""


def usual_ref(suite: Suite) -> str | None:
    """Returns the commit that last changed the baseline, or None if flags make the difference."""
    if suite.variant or any(map(_is_under_test, suite.overrides)):
        return None
    try:
        commit = git(suite.folder, "log", "-1", "--format=%h", "--", BASELINE_FILE)
    except InputError as error:
        raise InputError(
            f"there is no earlier version to compare with ({error}). "
            "Commit the suite to git, or name a variant with --variant."
        ) from None
    return commit or "HEAD"


def _is_under_test(override: str) -> bool:
    return override.strip().startswith(_OVERRIDES_UNDER_TEST)


def without_flags(suite: Suite) -> Earlier:
    """Returns the suite without its variant, or if it has none, without its overrides."""
    if suite.variant:
        name = "the default variant"
        overrides = suite.overrides
    else:
        name = "the suite without --set"
        overrides = [override for override in suite.overrides if not _is_under_test(override)]
    written = WrittenSuite(suite.folder, suite.root, overrides)
    return Earlier(name, written, read_baseline(suite.folder))


def at_ref(loaded: LoadedSuite, ref: Ref) -> Earlier:
    """Returns the suite at the merge base with a ref. It can be read until the ref is closed."""
    suite = loaded.suite
    # Hashing the application notes its files, so that the copy of the ref has them too.
    application = _application_of(suite)
    found = ref.counterpart(suite, loaded.contents)
    if found is None:
        raise InputError(f"{ref.name} does not have the suite {suite.name}. Name another --ref.")
    if found.written is None:
        raise InputError(f"the suite cannot be read at {ref.name}: {found.problem}")
    is_same = _application_of(found.written) == application
    return Earlier(ref.name, found.written, found.baseline, is_same)


def _application_of(suite: WrittenSuite) -> list[object]:
    """Returns the hashes of what shapes the answers, other than the files of `[prompt]`."""
    model = suite.settings.model
    hashes: list[object] = [suite.sources.code.of(name) for name in model.code_names()]
    if isinstance(model, WithDependencies):
        names = [*suite.prompts.sources_by_name(), *suite.settings.prompt.model_dump().values()]
        prompt_files = {named_path(suite.folder, name) for name in names if name}
        for name, file_hash in dependency_hashes(model.depends_on, suite.folder).items():
            if named_path(suite.folder, name) not in prompt_files:
                hashes.append((name, file_hash))
    return hashes
