"""A `.genesis` that cannot be written. A file in its place hinders root too."""

from ..support.project import case


def test_a_live_run_stops_with_the_cause_and_no_traceback(project):
    project.suite([case(name) for name in "abc"])
    project.write(".genesis", "")
    result = project.run("--genesis-mode", "live", "-rN")
    assert result.code == 78
    assert result.out.count("Make that folder writable, or free") == 1
    assert "Cannot write .genesis/report.json" in result.out
    assert "Error" not in result.out


def test_a_replay_needs_only_another_place_for_its_artifact(project):
    project.suite(case("a"), '[run]\nrecordings = "../recordings"')
    project.records()
    project.write(".genesis", "")
    result = project.run("--genesis-mode", "replay", "--genesis-report", "report.json")
    assert result.code == 0
    assert "not kept in .genesis/runs" in result.out
    assert (project.root / "report.json").is_file()
