"""Copies the environment safely from any thread."""

import os


def current_environment() -> dict[str, str]:
    """pytest removes a variable after each test, which would break a plain copy meanwhile."""
    return {name: value for name in list(os.environ) if (value := os.getenv(name)) is not None}
