"""Records and replays the requests that an application makes to model APIs by itself.

`hooks.py` catches a request, and `capture.py` answers it for the sample that it belongs to.
"""
