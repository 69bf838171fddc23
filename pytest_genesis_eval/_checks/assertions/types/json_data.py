"""Assertions on JSON."""

from itertools import islice
from typing import Any

from pydantic import Field

from ...._util.formats import Text
from ...._util.jsondata import as_text, brief, check_path, parse
from ...answer import holds_an_object, json_values_in
from ...cells import comparable_with
from ...context import AnswerContext, SuiteContext, schema_identity
from ...identity import Identity, Sources
from ...matching import Matcher, without
from ...results import Verdict
from ...schemas import Schema
from ..base import (
    OnTheAnswer,
    Test,
    WithTextOptions,
    register,
    require_value,
)

_MISMATCHES_SHOWN = 8
_SCHEMA_ERRORS_SHOWN = 3


class _WithSchema(OnTheAnswer):
    value_names_code = True

    value: Any = Field(
        default=None,
        description="The JSON must also fit this schema. Give a JSON Schema, the path of one, or "
        "a Pydantic model as `module:Model`.",
    )

    def named_files(self) -> list[str]:
        """The schema's file, where the value names one."""
        return [self.value] if isinstance(self.value, str) else []

    def identity(self, suite: SuiteContext, sources: Sources) -> Identity:
        """It is known by what its schema says, whichever file holds that."""
        if self.value is None:
            return super().identity(suite, sources)
        schema = schema_identity(self.value, suite, sources)
        return Identity([self.keys_in_use("value"), schema.data], schema.code)

    def load_schema(self, suite: SuiteContext) -> Schema | None:
        """The schema that the value gives, if there is one."""
        if self.value is None:
            return None
        return suite.load_schema(self.value, suite.folder)


def _one_fits(values: list[Any], schema: Schema | None, verb: str) -> Verdict:
    """Passes if one of the values fits the schema, and else names the errors of the closest."""
    if schema is None:
        return Verdict(True, f"{verb} JSON")
    errors = min((schema.errors(value) for value in values), key=len)
    if errors:
        named = "; ".join(str(error.worded()) for error in errors[:_SCHEMA_ERRORS_SHOWN])
        return Verdict(False, f"{verb} JSON, but {named}")
    return Verdict(True, f"{verb} JSON that fits the schema")


@register("is-json")
class IsJson(_WithSchema):
    """This passes when the whole answer is JSON."""

    def build(self, suite: SuiteContext) -> Test:
        """Loads the schema, if there is one, and makes a test that parses the whole answer."""
        schema = self.load_schema(suite)

        def test(found: Any, context: AnswerContext) -> Verdict:
            try:
                value = parse(as_text(found))
            except ValueError:
                return Verdict(False, "is not JSON from its first character to its last")
            return _one_fits([value], schema, "is")

        return test


@register("contains-json")
class ContainsJson(_WithSchema):
    """This passes when a complete JSON object stands somewhere in the answer."""

    def build(self, suite: SuiteContext) -> Test:
        """Loads the schema, if there is one, and makes a test that searches the answer."""
        schema = self.load_schema(suite)

        def test(found: Any, context: AnswerContext) -> Verdict:
            values = json_values_in(as_text(found), with_doubtful=suite.forbids)
            if schema is None:  # a citation such as [1] is not what anyone means
                values = [value for value in values if holds_an_object(value)]
            if not values:
                return Verdict(False, "holds no complete JSON object")
            return _one_fits(values, schema, "holds")

        return test


class ComparesJson(WithTextOptions):
    """For a type that compares JSON values, as loosely as its keys allow."""

    reason_stands_alone = True

    tolerance: float = Field(
        default=0,
        ge=0,
        description="Two numbers count as equal if they differ by at most this much.",
    )
    unordered: bool = Field(
        default=False, description="With `true`, the items of arrays may be in any order."
    )

    def matcher(self) -> Matcher:
        """A matcher that is as loose as this assertion's keys allow."""
        return Matcher(self.tolerance, self.unordered, self.trim, self.ignore_case)


@register("matches")
class Matches(ComparesJson, OnTheAnswer):
    """This passes when the answer's JSON equals `value`, as loosely as the other keys allow."""

    value: Any = Field(
        default=None,
        description="The answer's JSON is compared with this value, field by field. This key is "
        "required.",
    )
    ignore: list[Text] = Field(
        default=[],
        description="These places are not compared. Each is a JSONPath, or the name of a key at "
        "any depth.",
    )

    @property
    def wants_json(self) -> bool:
        """It always looks at the reply's JSON."""
        return True

    def build(self, suite: SuiteContext) -> Test:
        """Makes the test. Raises ValueError if there is no value, or all of it is ignored."""
        for path in self.ignore:
            if path.startswith("$"):
                check_path(path)
        require_value(self)
        expected = without(self.value, self.ignore)
        if self.value and not expected:
            raise ValueError("ignore leaves nothing of the value to check")
        matcher = self.matcher()

        def test(found: Any, context: AnswerContext) -> Verdict:
            wanted = expected
            if isinstance(expected, str):
                wanted = without(comparable_with(found, expected), self.ignore)
            all_mismatches = matcher.mismatches(wanted, without(found, self.ignore))
            mismatches = list(islice(all_mismatches, _MISMATCHES_SHOWN + 1))
            if not mismatches:
                return Verdict(True, f"it matches {brief(wanted)}")
            if len(mismatches) > _MISMATCHES_SHOWN:
                mismatches[-1] = "and more"
            return Verdict(False, "; ".join(mismatches))

        return test
