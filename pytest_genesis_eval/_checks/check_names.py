"""A record's `failedChecks` calls each check by the place that it has in its case."""

ANSWER = "answer"
SCHEMA = "schema"
INTENT = "thresholds.intent"
QUALITY = "thresholds.quality"
COMPONENTS = "expectedResult.components"
CHANGES = "expectedResult.changes"


def of_property(name: str) -> str:
    """Names the check of one expected property."""
    return f"expectedResult.properties.{name}"


def in_turn(turn: int | None, name: str) -> str:
    """Names an expectation of one turn, or without a turn the case's own."""
    return name if turn is None else f"turns[{turn - 1}].{name}"


def of_assertion(position: int) -> str:
    """Names the assertion at this position among all of a case's, the suite's and turns' too."""
    return f"assertions[{position}]"
