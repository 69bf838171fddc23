"""Evaluates one expression of a Nunjucks template. Jinja's parser reads it."""

import math
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.runtime import Macro
from jinja2.sandbox import safe_range

from ...draft import Unsupported
from .filters import FILTERS, METHODS, TESTS, contains
from .javascript import (
    UNDEFINED,
    is_equal,
    is_identical,
    is_true,
    member,
    to_number,
    to_text,
    whole_if_possible,
)

STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
Scope = dict[str, Any]

_PARSER = Environment()
_INNERMOST_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]")
_SPELLINGS = ((r"===", "=="), (r"!==", "!="), (r"(?<![\w.])null\b", "none"))
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": math.fmod,
    "**": math.pow,
}
_ORDERINGS = {"lt": operator.lt, "lteq": operator.le, "gt": operator.gt, "gteq": operator.ge}


def respelled(code: str, spellings: Iterable[tuple[str, str]]) -> str:
    """Replaces each pattern with its new spelling, except inside quotes."""
    pieces = re.split(f"({STRING})", code, flags=re.DOTALL)
    for pattern, spelling in spellings:
        pieces[::2] = [re.sub(pattern, spelling, piece) for piece in pieces[::2]]
    return "".join(pieces)


def _check_grouping(unquoted: str, written: str) -> None:
    """Refuses operators that Nunjucks groups otherwise than Jinja, as in `not a == b`."""
    groups = []
    while brackets := _INNERMOST_BRACKETS.search(unquoted):
        groups.append(brackets[0][1:-1])
        unquoted = f"{unquoted[: brackets.start()]}_{unquoted[brackets.end() :]}"
    for clause in re.split(r"\b(?:and|or|if|else)\b|[,:]", ",".join([*groups, unquoted])):
        comparisons = re.findall(r"[=!]==?|[<>]=?", clause)
        signs = set(re.findall(r"[-+*/%~]", clause))
        has_word = re.search(r"^\s*not\b|\bis\b", clause)
        mixes_signs = "~" in signs and len(signs) > 1
        if (has_word and (comparisons or signs)) or mixes_signs or len(comparisons) > 1:
            raise Unsupported(f"a template with `{written}`, whose meaning needs brackets")


def _known(functions: dict[str, Callable[..., Any]], kind: str, name: str) -> Callable[..., Any]:
    if name not in functions:
        raise Unsupported(f"a template with the {kind} {name!r}")
    return functions[name]


def _calculate(sign: str, left: Any, right: Any) -> Any:
    if sign == "+" and any(isinstance(side, str | list | dict) for side in (left, right)):
        return to_text(left) + to_text(right)
    return whole_if_possible(_ARITHMETIC[sign](to_number(left), to_number(right)))


class Expression:
    """An expression between a tag's braces. Creating one may raise Unsupported."""

    def __init__(self, written: str) -> None:
        self.written = written
        self.code = respelled(written, _SPELLINGS)
        """This is the expression in Jinja's syntax, though not yet with Jinja's meaning."""
        unquoted = re.sub(STRING, '""', written, flags=re.DOTALL)
        if re.search(r"(?<![\w.])r/", unquoted):
            raise Unsupported("a template with a regular expression")
        comparisons = set(re.findall(r"[=!]=(=?)", unquoted))
        if len(comparisons) > 1:
            raise Unsupported("a template with both == and === in one expression")
        self._is_same = is_identical if comparisons == {"="} else is_equal
        _check_grouping(unquoted, written)
        try:
            template = _PARSER.parse(f"{{{{ {self.code} }}}}")
        except (TemplateSyntaxError, RecursionError) as error:
            raise Unsupported(f"a template that cannot be read ({error})") from None
        self._tree = next(template.find_all(nodes.Expr))
        self.names = sorted({name.name for name in template.find_all(nodes.Name)})
        if "env" in self.names:
            raise Unsupported("a template that reads the environment")

    def evaluate(self, scope: Scope) -> Any:
        """Returns what Nunjucks would make of it, or raises Unsupported where that would fail."""
        try:
            return self._value(self._tree, scope)
        except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError) as error:
            raise Unsupported(f"a template in which `{self.written}` fails ({error})") from None

    def _value(self, node: nodes.Node, scope: Scope) -> Any:
        match node:
            case nodes.Const():
                return whole_if_possible(node.value)
            case nodes.Name():
                return scope[node.name]
            case nodes.List():
                return [self._value(item, scope) for item in node.items]
            case nodes.Dict():
                return {self._key(one.key): self._value(one.value, scope) for one in node.items}
            case nodes.Getattr():
                return member(self._value(node.node, scope), node.attr)
            case nodes.Getitem():
                return member(self._value(node.node, scope), self._value(node.arg, scope))
            case nodes.Filter() | nodes.Test() | nodes.Call():
                return self._call(node, scope)
        return self._operation(node, scope)

    def _key(self, node: nodes.Expr) -> str:
        return node.name if isinstance(node, nodes.Name) else to_text(self._value(node, {}))

    def _operation(self, node: nodes.Node, scope: Scope) -> Any:
        match node:
            case nodes.Not():
                return not is_true(self._value(node.node, scope))
            case nodes.UnaryExpr():
                return _calculate(node.operator, 0, to_number(self._value(node.node, scope)))
            case nodes.And():
                left = self._value(node.left, scope)
                return self._value(node.right, scope) if is_true(left) else left
            case nodes.Or():
                left = self._value(node.left, scope)
                return left if is_true(left) else self._value(node.right, scope)
            case nodes.BinExpr():
                left = self._value(node.left, scope)
                return _calculate(node.operator, left, self._value(node.right, scope))
            case nodes.Concat():
                return "".join(to_text(self._value(part, scope)) for part in node.nodes)
            case nodes.CondExpr():
                chosen = node.expr1 if is_true(self._value(node.test, scope)) else node.expr2
                return "" if chosen is None else self._value(chosen, scope)
            case nodes.Compare():
                result = self._value(node.expr, scope)
                for operand in node.ops:
                    result = self._compare(operand.op, result, self._value(operand.expr, scope))
                return result
        raise Unsupported(f"a template with `{self.written}`")

    def _compare(self, comparison: str, left: Any, right: Any) -> bool:
        if comparison in ("eq", "ne"):
            return self._is_same(left, right) == (comparison == "eq")
        if comparison in ("in", "notin"):
            return contains(right, left) == (comparison == "in")
        if isinstance(left, str | list) and isinstance(right, str | list):
            left, right = to_text(left), to_text(right)
        else:
            left, right = to_number(left), to_number(right)
        return bool(_ORDERINGS[comparison](left, right))

    def _call(self, node: nodes.Filter | nodes.Test | nodes.Call, scope: Scope) -> Any:
        arguments = [self._value(argument, scope) for argument in node.args]
        keywords = {str(one.key): self._value(one.value, scope) for one in node.kwargs}
        match node:
            case nodes.Filter(node=nodes.Expr() as subject):
                function = _known(FILTERS, "filter", node.name)
            case nodes.Test(node=subject):
                function = _known(TESTS, "test", node.name)
            case nodes.Call(node=nodes.Getattr(node=subject, attr=name)):
                function = _known(METHODS, "method", name)
            case nodes.Call(node=nodes.Name(name=name)) if isinstance(scope[name], Macro):
                return scope[name](*arguments, **keywords)
            case nodes.Call(node=nodes.Name(name="range")) if scope["range"] is UNDEFINED:
                return list(safe_range(*arguments))
            case _:
                raise Unsupported(f"a template with the call `{self.written}`")
        return function(self._value(subject, scope), *arguments, **keywords)
