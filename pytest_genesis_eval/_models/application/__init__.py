"""Records and replays the requests that an application makes to model APIs by itself.

`hooks.py` catches a request, and `ownership.py` says whose it is. `capture.py` takes it along the
road of a provider's calls, and knows no HTTP client.
"""
