"""What pytest itself prints of a case moves no cursor and commands no CI runner."""

import re

from ..support.project import case

ODD = "\x1b[31mred\n::error::one ##[error]two" + " ::error::wrapped" * 30


def test_reasons_ids_tags_and_warnings_stay_text(project, server):
    server.reply = lambda seen: ODD if seen.prompt == "fails" else "ok"
    cases = [
        case("skipped", skip=ODD),
        case("fails", xfail=ODD),
        case("passes", xfail=ODD),
        case("id##[error]", tags=[ODD], category=ODD, description=ODD, vars={ODD: 1}),
        case("plain", skip="see test_shop.py::test_refund"),
    ]
    project.suite(cases)
    result = project.run("-rA", "-vv", "--color=no")
    assert re.findall(r"\x1b|##\[|^\s*::", result.out, re.MULTILINE) == []
    assert r"\x1b[31mred : :error::one" in result.out
    assert "see test_shop.py::test_refund" in result.out
    assert result.case("id##[error]")["status"] == "passed"
