"""Evolution learns rules from production. Test runs never look here, so CI stays reproducible.

`signals.py` says what a request teaches, and `learner.py` stores that after the reply has gone.
`engine.py` turns repeated signals into proposals, and proposals into rules. `gating.py` tries a
rule on the suite before it may apply by itself.
"""
