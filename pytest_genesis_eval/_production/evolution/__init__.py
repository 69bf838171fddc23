"""Evolution learns rules from production. Test runs never look here, so CI stays reproducible.

`signals.py` says what a request or an application's report teaches, and `learner.py` stores that
after the reply has gone. `proposals.py` weighs the signals, and makes and withdraws proposals.
`decisions.py` approves, rejects and ends. `rule_trial.py` tries a rule on the suite before it may
apply by itself, and `idle_rules.py` finds the rules that no request gets.
"""
