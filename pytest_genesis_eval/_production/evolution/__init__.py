"""Evolution learns rules from production. Test runs never look here, so CI stays reproducible.

`signals.py` says what a request teaches, `reported.py` what an application's own signal does, and
`learner.py` stores that after the reply has gone. `evidence.py` weighs the signals, by which
`proposing.py` makes and withdraws proposals. `engine.py` takes the decisions on them, in the
`steps.py` that the log tells of. `gating.py` tries a rule on the suite before it may apply by
itself, and `reach.py` finds the rules that no request gets.
"""
