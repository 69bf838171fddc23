"""Searches for a better system prompt, and then doubts it. Needs the `optimize` extra."""

from ..._util.extras import require_extra

require_extra("optimize", "gepa")
