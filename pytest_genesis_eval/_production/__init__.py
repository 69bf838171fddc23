"""Everything beyond a test run: answering real requests, keeping them, and improving on them.

- `store/` keeps records and what was learnt from them, in SQLite or PostgreSQL.
- `sdk.py` is `EvalSDK`, the way in from an application's own Python.
- `evolution/` turns what requests repeat into proposals, and proposals into rules.
- `optimizer/` searches for a better system prompt.

The SDK and the server both work through `service.py`. A request is answered in `answering.py`, by
the variant and the models that `serving.py` picks. `reviews.py` adds what people say of the answer,
and `promotion.py` turns a record into a case. `trial.py` runs a suite through its gate, which both
evolution and the optimiser do before they trust a change.
"""
