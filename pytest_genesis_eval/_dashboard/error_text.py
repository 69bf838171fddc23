"""Shortens an error for a list, without losing the line that says what went wrong."""

from .._util.jsondata import shorten

_FRAME_START = '  File "'


def short_error(message: str, limit: int) -> str:
    """Cuts an error to `limit` characters. A traceback loses its frames, not its exception."""
    lines = message.split("\n")
    frames = [index for index, line in enumerate(lines) if line.startswith(_FRAME_START)]
    if len(message) <= limit or not frames:
        return shorten(message, limit)

    # A frame's source is indented, so the exception begins at the next line that is not.
    for index in range(frames[-1], len(lines)):
        if not lines[index].startswith(" "):
            opening = shorten(lines[0], limit // 3)
            return shorten("\n".join([opening, "  ...", *lines[index:]]), limit)
    return shorten(message, limit)
