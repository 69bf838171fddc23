"""Replies of Anthropic's Messages API, with every field that its SDK requires."""

from .server import Raw

THOUGHT = {"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}


def message(*content, stop="end_turn", **usage):
    """A reply whose content is these blocks. A string stands for a block of text."""
    blocks = [{"type": "text", "text": one} if isinstance(one, str) else one for one in content]
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m"}
    usage = {"input_tokens": 10, "output_tokens": 5} | usage
    return Raw(head | {"content": blocks, "stop_reason": stop, "usage": usage})
