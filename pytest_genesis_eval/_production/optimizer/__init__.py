"""The optimiser searches for a better system prompt, and then doubts it.

`candidates.py` runs cases under a candidate prompt. `recommendation.py` lets GEPA look for the best
one, and decides whether to recommend that. All of it needs the `optimize` extra.
"""

from ..._util.errors import require_extra

require_extra("optimize", "gepa")
