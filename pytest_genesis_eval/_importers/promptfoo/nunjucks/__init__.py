"""Reads promptfoo's templates, which look like Jinja's but have JavaScript's values.

`template.py` renders one as Nunjucks would, and keeps what each expression came to. From that,
it picks for each expression the plainest Jinja that comes to the same.
"""
