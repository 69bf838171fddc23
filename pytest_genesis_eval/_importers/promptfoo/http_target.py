"""Turns promptfoo's HTTP target into our `http` provider. No message here quotes a value."""

import re
from typing import Any
from urllib.parse import quote

from ..._models.wire.environment import HEADER_OF_A_KEY
from ..._util.jsondata import parse_or, strings_in
from ..._util.secrets import holds_a_credential, redact_arguments
from ..draft import Unsupported
from .source import Source

ENV = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
MESSAGE = "{{ userMessage }}"
_NAME = re.compile(r"\{\{\s*(\w+)\s*(?:\|\s*dump\s*)?\}\}")
_UNQUOTED_NAME = re.compile(rf'"(?:[^"\\]|\\.)*"|(?P<tag>{_NAME.pattern})')
_STEP = r"""\??\.(?!length\b)([A-Za-z_]\w*)|(?:\?\.)?\[(\d+|'[^'\\]*'|"[^"\\]*")\]"""
_PATH = re.compile(rf"(?:\(?json(?:, *\w+)*\)? *=> *)?json(?P<steps>(?:{_STEP})*);?")
_LIKE_A_KEY = re.compile(r"\bsk-|\beyJ|(?=[A-Za-z]*\d)[A-Za-z\d]{24}")
_NO_PATH = "$.PUT_THE_PATH_HERE"
# Without these, the service is still sent the same request.
_MAY_BE_LEFT_OUT = {"maxRetries", "validateStatus", "tokenEstimation", "stateful", "sessionSource"}


def _is_secret(name: str, text: str) -> bool:
    return redact_arguments({name: text}) != {name: text} or bool(_LIKE_A_KEY.search(text))


def _setting(name: str, value: Any, source: Source) -> str:
    """Returns a header's or a parameter's value, in which a variable stands for any key."""
    text = ENV.sub(r"${\1}", str(value).lower() if isinstance(value, bool) else str(value))
    if re.search(r"\{[{%]", text):
        raise Unsupported(f"a template in {name}, where only {{{{ env.NAME }}}} can stand")
    scheme = re.match(r"(?i)(bearer|basic|token) |", text)[0]  # type: ignore[index]
    is_key = HEADER_OF_A_KEY.search(name) or holds_a_credential(name) or name == "code"
    is_a_variable = re.fullmatch(r"(\w+[ =])?\$\{\w+\}", text)
    if is_a_variable or not (is_key or scheme or _is_secret(name, text)):
        return text
    variable = source.draft.unique(re.sub(r"\W", "_", f"target_{name}").upper()).replace("-", "_")
    source.note(f"The value of {name} may be a key, so it is not copied. Set {variable} to it.")
    return f"{scheme}${{{variable}}}"


def _url(written: str, parameters: dict[str, Any], source: Source) -> str:
    address, _, query = written.partition("?")
    if re.search(r"://[^/]*@", address):
        raise Unsupported("a user's name in its url")
    pairs = [
        f"{name}={_setting(name, value, source)}" if equals else _setting("url", name, source)
        for name, equals, value in (pair.partition("=") for pair in query.split("&") if pair)
    ]
    for name, value in parameters.items():
        pieces = re.split(r"(\$\{\w+\})", _setting(name, value, source))
        pieces[::2] = [quote(piece, safe="") for piece in pieces[::2]]
        pairs.append(f"{quote(name)}={''.join(pieces)}")
    return "?".join(filter(None, [_setting("url", address, source), "&".join(pairs)]))


def _body(value: Any, key: str = "") -> Any:
    """Returns a part of the body with our placeholders."""
    if isinstance(value, dict):
        return {name: _body(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_body(item, key) for item in value]
    if value is None:
        raise Unsupported(f"null for {key!r} in its body, which genesis.toml cannot hold")
    if not isinstance(value, str):
        return value
    rest = _NAME.sub("", value)
    if re.search(r"\{[{%]", rest) or (rest and re.search(r"\|\s*dump\s*\}\}", value)):
        raise Unsupported(f"a template for {key!r} in its body that is more than a var's name")
    if _is_secret(key, rest):
        raise Unsupported(f"what may be a key for {key!r} in its body")
    return _NAME.sub(
        lambda tag: MESSAGE if tag[1] == "prompt" else f"{{{{ vars.{tag[1]} }}}}", value
    )


def _answer(transform: Any, source: Source) -> str | None:
    """Returns the JSONPath for a response's transform, or None for the whole response."""
    if transform in (None, "text", "json"):
        return None
    path = _PATH.fullmatch(str(transform).strip())
    if path is None:  # Checks of the whole response could pass on text that is not the answer.
        source.note(
            "A target's transformResponse is more than a path. Its cases are errors until you "
            f"put the answer's JSONPath in place of {_NO_PATH} in genesis.toml."
        )
        return _NO_PATH
    steps = re.findall(_STEP, path["steps"])
    return "$" + "".join(f".{name}" if name else f"[{index}]" for name, index in steps)


def http_table(provider_id: str, options: dict[str, Any], source: Source) -> dict[str, Any]:
    """Returns the `[model]` that sends what this target does, or raises Unsupported."""
    url, body = options.pop("url", provider_id), source.with_files(options.pop("body", None))
    headers, parameters = options.pop("headers", None) or {}, options.pop("queryParams", None) or {}
    older_transform = options.pop("responseParser", None)
    transform = options.pop("transformResponse", older_transform)
    if str(options.pop("method", "POST")).upper() != "POST":
        raise Unsupported("another method than POST")
    if lost := sorted(options.keys() - _MAY_BE_LEFT_OUT):
        raise Unsupported(f"the option {', '.join(lost)}")
    content_type = next((headers[name] for name in headers if name.lower() == "content-type"), "")
    if isinstance(body, str) and "json" in content_type:
        body = parse_or(_UNQUOTED_NAME.sub(lambda m: f'"{m[0]}"' if m["tag"] else m[0], body), None)
    if not isinstance(body, dict) or "json" not in (content_type or "json"):
        raise Unsupported("a body that is not a JSON object")
    table = {
        "provider": "http",
        "body": _body(body),
        "url": _url(url, parameters, source),
        "headers": {name: _setting(name, value, source) for name, value in headers.items()},
        "answer": _answer(transform, source),
    }
    for key in sorted(options):
        source.note(f"The option {key!r} of an HTTP target is left out.")
    return {key: value for key, value in table.items() if value}


def names_in_body(model: dict[str, Any]) -> set[str]:
    """Returns the placeholders that a model's body has, such as `vars.topic`."""
    texts = strings_in(model.get("body"))
    return {name for text in texts for name in re.findall(r"\{\{ (\S+) \}\}", text)}
