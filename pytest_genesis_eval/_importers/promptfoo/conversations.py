"""In promptfoo, a prompt that loops over `_conversation` makes its tests turns of a chat."""

import re

from ..draft import Draft, DraftCase, slug
from .unsupported import Unsupported

VARIABLE = "_conversation"
NOTHING_CHECKED = "not imported: it has no assertion"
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


def join_into_conversations(draft: Draft, conversation_ids: list[str]) -> None:
    """Makes the draft's cases, which have these ids in the same order, turns of conversations."""
    conversations: dict[str, list[DraftCase]] = {}
    for conversation_id, case in zip(conversation_ids, draft.cases, strict=True):
        conversations.setdefault(conversation_id, []).append(case)
    draft.cases = [_joined(name, cases, draft) for name, cases in conversations.items()]
    draft.note("The prompt reads _conversation, so the tests became the turns of conversations.")


def _joined(name: str, cases: list[DraftCase], draft: Draft) -> DraftCase:
    joined: DraftCase = {"id": draft.unique(slug(name) or "conversation")}
    tags = [tag for case in cases for tag in case.get("tags", [])]
    if tags:
        joined["tags"] = list(dict.fromkeys(tags))
    joined["turns"] = [{"vars": case["vars"], "assert": case["assert"]} for case in cases]

    reasons = [case["skip"] for case in cases if "skip" in case]
    # A turn may go unchecked, as long as some other turn is checked and nothing is lost.
    losses = [reason for reason in reasons if reason != NOTHING_CHECKED]
    if losses or len(reasons) == len(cases):
        joined["skip"] = (losses or reasons)[0]
    return joined
