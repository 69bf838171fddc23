"""Describes a suite that the ref has and the branch does not, so that it is judged like any."""

from pathlib import Path

from .._gate.account import Accountant
from .._gate.result import Difference, GateBasis
from .._gate.run_info import SuiteInfo
from .._suite.gate_settings import GateSettings
from .._suite.settings import Targets
from .ref.suites import Ref


def gone_suite(ref: Ref, folder: Path, root: Path, *, accept: bool) -> SuiteInfo:
    """Returns a suite without cases, whose account says that it is gone. Raises InputError."""
    at_ref = ref.read_gone(folder, root)
    cases = len(at_ref.known_cases())
    text = f"the suite is gone, with its {cases:,} {'case' if cases == 1 else 'cases'}"
    accountant = Accountant()
    accountant.add(
        [Difference(subject="suite", fate="gone", name=at_ref.name, text=text, needs="acceptance")]
    )
    accountant.count("case", "gone", cases)
    basis = GateBasis(
        settings=GateSettings(),
        prompt_hash="",
        ref=None if accept else ref.name,
        accepted_against=ref.name if accept else None,
        account=accountant.account(),
    )
    return SuiteInfo(
        path=at_ref.name,
        model=at_ref.written.settings.model.label if at_ref.written else "no model",
        targets=Targets(),
        max_attempts=1,
        suite_cases=0,
        is_gone=True,
        basis=basis,
    )
