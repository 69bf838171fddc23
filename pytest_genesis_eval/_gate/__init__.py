"""The gate's rules. They are functions of values, and touch no file, git or model.

- `standard` holds what a suite is held to, and `changes` says how two standards differ.
- `samples` lines up a case's old and new samples, on which `case_rules` decides.
- `suite_rules` tests all cases together, by way of `comparison`.
- `verdict` puts those together with the `limits`, and gives the `result`.
"""
