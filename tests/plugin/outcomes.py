"""These checks read the exit status too, because the right words can come before a crash."""


def assert_passed(result, count):
    """Checks for a green run. pytest's last line says "passed" even where the gate objects."""
    assert result.code == 0, result
    assert f"{count} passed" in result.last_line, result


def assert_refused(result, text):
    """Checks that a command turned down its input with this text, and did not crash on it."""
    assert result.code == 2, result
    assert text in result.out, result
