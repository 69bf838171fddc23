"""Works out which test functions were cases at the ref, from its files and its baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..._gate.baseline import Baseline
from ..._gate.matching import KnownCase
from ..._suite.case import Case
from ..._suite.functions import (
    WrittenFunction,
    file_in_id,
    function_id,
    function_in_id,
    function_standard,
)

FunctionsByFile = Mapping[str, Mapping[str, WrittenFunction]]


def function_cases(
    written: FunctionsByFile, baseline: Baseline | None, present: Sequence[KnownCase]
) -> Iterator[KnownCase]:
    """Yields the ref's test functions as cases, with the code that they have there.

    No file shows a function's parameters. Those come from its lines, or else from the `present`.
    """
    lines = [KnownCase.of_line(line) for line in baseline.cases] if baseline else []
    with_lines = {line.id for line in lines}
    present_ids = {case.id for case in present}
    candidates = {case.id: case for case in (*present, *lines) if file_in_id(case.id) in written}
    with_cases = set()
    for case in candidates.values():
        file = str(file_in_id(case.id))
        name = function_in_id(case.id)
        function = written[file].get(name)
        if function is not None:
            with_cases.add((file, name))
            excuse = case.excuse or ("skipped or marked xfail" if function.is_marked else None)
            yield replace(case, checks=function.checks, excuse=excuse)
            continue
        # No file shows a test that is generated, or inherited from another file. Its line does.
        may_be_inherited = "." in name
        if case.id in with_lines and (may_be_inherited or case.id in present_ids):
            yield case

    # These were merged without a line, and the branch no longer has them.
    for file, functions in written.items():
        for name, function in functions.items():
            if function.is_a_test and function.takes_the_fixture and (file, name) not in with_cases:
                case_id = function_id(file, name)
                standard = function_standard(case_id, function)
                yield KnownCase.of_case(case_id, None, Case(), standard)
