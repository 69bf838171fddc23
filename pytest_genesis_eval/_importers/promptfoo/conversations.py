"""In promptfoo, a prompt that loops over `_conversation` makes its tests turns of a chat."""

import re

from ..draft import Draft, DraftCase, Unsupported, slug
from .tests import ImportedTest

VARIABLE = "_conversation"
_LOOP = re.compile(
    r"\{%-?\s*for\s+(?P<item>\w+)\s+in\s+_conversation\s*-?%\}(?P<body>.*?)\{%-?\s*endfor\s*-?%\}",
    re.DOTALL,
)


def without_the_loop(prompt: str) -> str:
    """Returns a JSON chat without its loop over the earlier turns, which we send by ourselves."""
    loop = _LOOP.search(prompt)
    roles = re.findall(r'"role"\s*:\s*"(\w+)"', loop["body"]) if loop else []
    if (
        loop is None
        or roles != ["user", "assistant"]
        or f"{loop['item']}.output" not in loop["body"]
    ):
        raise Unsupported("a use of _conversation other than sending each earlier turn")
    rest = prompt[: loop.start()] + prompt[loop.end() :]
    if VARIABLE in rest or not rest.lstrip().startswith(("[", "- role:")):
        raise Unsupported(f"a prompt with {VARIABLE} that is more or less than a chat")
    return rest


def join_into_conversations(draft: Draft, tests: list[ImportedTest]) -> None:
    """Makes the draft's cases, which are those of these tests, turns of conversations."""
    conversations: dict[str, list[ImportedTest]] = {}
    for test in tests:
        conversations.setdefault(test.conversation_id, []).append(test)
    draft.cases = [_joined(name, turns, draft) for name, turns in conversations.items()]
    draft.note("The prompt reads _conversation, so the tests became the turns of conversations.")


def _joined(name: str, tests: list[ImportedTest], draft: Draft) -> DraftCase:
    cases = [test.case for test in tests]
    joined: DraftCase = {"id": draft.unique(slug(name) or "conversation")}
    tags = [tag for case in cases for tag in case.get("tags", [])]
    if tags:
        joined["tags"] = list(dict.fromkeys(tags))
    joined["turns"] = [{"vars": case["vars"], "assert": case["assert"]} for case in cases]

    # A turn may go unchecked, as long as some other turn is checked and nothing is lost.
    with_losses = [test.case for test in tests if test.losses]
    if with_losses or not any(case["assert"] for case in cases):
        joined["skip"] = (with_losses or cases)[0]["skip"]
    return joined
