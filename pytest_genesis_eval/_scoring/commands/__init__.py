"""Running a program on an answer. This is not a sandbox."""

from .program import Program
from .suggestions import steady
from .workspace import Workspace

__all__ = ["Program", "Workspace", "steady"]
