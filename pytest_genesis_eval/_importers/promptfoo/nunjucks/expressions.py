"""Evaluates a Nunjucks expression, which Jinja's parser reads, with its filters and methods."""

import json
import math
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.runtime import Macro
from jinja2.sandbox import safe_range

from ...._util.jsondata import dump, is_number, parse
from ...draft import Unsupported
from .javascript import (
    DECIMAL,
    UNDEFINED,
    is_absent,
    is_equal,
    is_identical,
    is_true,
    member,
    printed,
    to_number,
    to_text,
    whole_if_possible,
)

_HTML_ESCAPES = str.maketrans(
    {"&": "&amp;", '"': "&quot;", "'": "&#39;", "<": "&lt;", ">": "&gt;", "`": "&#96;"}
    | {"\\": "&#92;"}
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


def _text(value: Any) -> str:
    """Returns the text that a filter of text works on, or raises TypeError as Nunjucks does."""
    if is_absent(value) or value is False:
        return ""
    if not isinstance(value, str):
        raise TypeError(f"{to_text(value)} is not text")
    return value


def _default(value: Any, fallback: Any = UNDEFINED, also_if_false: bool = False) -> Any:
    if value is UNDEFINED or (also_if_false and not is_true(value)):
        return fallback
    return value


def _dump(value: Any, indent: int = 0) -> Any:
    if value is UNDEFINED:
        return UNDEFINED
    if indent:
        return json.dumps(value, ensure_ascii=False, indent=indent)
    return dump(value)


def _join(items: list[Any], separator: Any = "", key: str | None = None) -> str:
    if not isinstance(items, list):
        raise TypeError(f"{to_text(items)} is not a list")
    if key:
        items = [member(item, key) for item in items]
    return printed(separator).join(printed(item) for item in items)


def _length(value: Any) -> Any:
    if isinstance(value, dict):
        return len(value)
    if is_absent(value) or value is False:
        return 0
    return member(value, "length")


def _list(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [{"key": key, "value": item} for key, item in value.items()]
    return list(value)


def _indent(value: Any, width: int = 4, also_first_line: bool = False) -> str:
    text = _text(value)
    margin = " " * (width or 4)
    indented = text.replace("\n", "\n" + margin)
    return margin + indented if text and also_first_line else indented


def _replace(value: Any, old: Any, new: Any, count: int = -1) -> Any:
    if not all(isinstance(one, str) or is_number(one) for one in (value, old)):
        return value
    return to_text(value).replace(to_text(old), to_text(new), count)


def _truncate(value: Any, length: int = 255, cuts_words: bool = False, end: str = "...") -> str:
    text = _text(value)
    if len(text) <= length:
        return text
    last_space = text.rfind(" ", 0, length + 1)
    if cuts_words or last_space == -1:
        return text[:length] + end
    return text[:last_space] + end


def _round(value: Any, digits: int = 0, method: str = "") -> float:
    scale = 10**digits
    scaled = to_number(value) * scale
    if method == "ceil":
        rounded = math.ceil(scaled)
    elif method == "floor":
        rounded = math.floor(scaled)
    else:
        rounded = math.floor(scaled + 0.5)  # Python would round a half to the even number.
    return whole_if_possible(rounded / scale)


def _leading_float(value: Any, fallback: Any = UNDEFINED) -> Any:
    digits = DECIMAL.match(to_text(value).lstrip())
    return whole_if_possible(float(digits[0])) if digits else fallback


def _leading_int(value: Any, fallback: Any = UNDEFINED) -> Any:
    digits = re.match(r"\s*[+-]?[0-9]+", to_text(value))
    return int(digits[0]) if digits else fallback


def _sort(
    items: list[Any], reverse: bool = False, case_sensitive: bool = False, attribute: str = ""
) -> list[Any]:
    def order(item: Any) -> Any:
        value = member(item, attribute) if attribute else item
        return value.lower() if isinstance(value, str) and not case_sensitive else value

    return sorted(items, key=order, reverse=reverse)


def _sum(items: list[Any], key: str | None = None, start: float = 0) -> float:
    total = start
    for item in items:
        total += member(item, key) if key else item
    return whole_if_possible(total)


FILTERS: dict[str, Callable[..., Any]] = {
    "abs": lambda value: abs(to_number(value)),
    "capitalize": lambda value: _text(value).capitalize(),
    "d": _default,
    "default": _default,
    "dictsort": lambda value: [[key, value[key]] for key in sorted(value, key=str.upper)],
    "dump": _dump,
    "e": lambda value: printed(value).translate(_HTML_ESCAPES),
    "escape": lambda value: printed(value).translate(_HTML_ESCAPES),
    "first": lambda items: items[0] if len(items) else UNDEFINED,
    "float": _leading_float,
    "indent": _indent,
    "int": _leading_int,
    "join": _join,
    "last": lambda items: items[-1] if len(items) else UNDEFINED,
    "length": _length,
    "list": _list,
    "load": lambda value: parse(to_text(value)),
    "lower": lambda value: _text(value).lower(),
    "rejectattr": lambda items, key: [one for one in items if not is_true(member(one, key))],
    "replace": _replace,
    "reverse": lambda items: items[::-1],
    "round": _round,
    "safe": printed,
    "selectattr": lambda items, key: [one for one in items if is_true(member(one, key))],
    "sort": _sort,
    "string": to_text,
    "sum": _sum,
    "title": lambda value: " ".join(word.capitalize() for word in _text(value).split(" ")),
    "trim": lambda value: value.strip(),
    "truncate": _truncate,
    "upper": lambda value: _text(value).upper(),
    "urlencode": lambda value: quote(_text(value), safe="!*'()"),
    "wordcount": lambda value: len(re.findall(r"\w+", _text(value), re.ASCII)) or None,
}

TESTS: dict[str, Callable[..., bool]] = {
    "defined": lambda value: value is not UNDEFINED,
    "divisibleby": lambda value, divisor: to_number(value) % divisor == 0,
    "even": lambda value: to_number(value) % 2 == 0,
    "falsy": lambda value: not is_true(value),
    "iterable": lambda value: isinstance(value, str | list),
    "mapping": lambda value: isinstance(value, dict),
    "none": lambda value: value is None,
    "number": is_number,
    "odd": lambda value: math.fmod(to_number(value), 2) == 1,
    "string": lambda value: isinstance(value, str),
    "truthy": is_true,
    "undefined": lambda value: value is UNDEFINED,
}


def contains(whole: Any, part: Any) -> bool:
    """Says whether a text has a part, a list an item or an object a key."""
    if isinstance(whole, list):
        return any(is_identical(item, part) for item in whole)
    return to_text(part) in whole


METHODS: dict[str, Callable[..., Any]] = {
    "endsWith": str.endswith,
    "includes": contains,
    "join": lambda items, separator=",": _join(items, separator),
    "slice": lambda value, start=0, end=None: value[start:end],
    "split": lambda text, separator: text.split(separator) if separator else list(text),
    "startsWith": str.startswith,
    "substring": lambda text, start, end=None: text[max(start, 0) : end],
    "toLowerCase": str.lower,
    "toString": to_text,
    "toUpperCase": str.upper,
    "trim": str.strip,
}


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
