"""The dashboard and the one-file report: their pages, and all that only those pages need.

`page.py` makes the HTML of each from the JavaScript modules in `static/`.
The report needs no more than `outline.py` and `search.py`, and so no extra. `routes.py` feeds the
dashboard from the other files, which are named for the views.
"""
