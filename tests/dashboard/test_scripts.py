"""These tests check the pages' scripts as text, without a browser."""

import re
from collections import Counter

from pytest_genesis_eval._dashboard.page import dashboard_page


def test_no_two_scripts_declare_the_same_function():
    """The scripts share one scope, where a second declaration silently replaces the first."""
    names = re.findall(r"^(?:async )?function\*? (\w+)", dashboard_page(), re.MULTILINE)
    assert names
    assert [name for name, count in Counter(names).items() if count > 1] == []
