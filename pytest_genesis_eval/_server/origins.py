"""The origins that `serve --allow-origin` names are read here."""

from urllib.parse import urlsplit

from .._util.errors import InputError

_USUAL_PORTS = {"http": 80, "https": 443}


def read_origin(written: str) -> str:
    """Gives an origin as a browser sends it, and refuses anything that is not one origin."""
    problem = InputError(
        f"--allow-origin: {written!r} is not one origin. "
        "Give the editor's scheme, host and port, as in http://localhost:5173."
    )
    try:
        url = urlsplit(written)
        port = url.port
        host = (url.hostname or "").encode("idna").decode()
    except ValueError:
        raise problem from None

    has_more = url.path not in ("", "/") or url.query or url.fragment or "@" in url.netloc
    if url.scheme not in _USUAL_PORTS or not host or "*" in host or "," in host or has_more:
        raise problem

    if ":" in host:
        host = f"[{host}]"
    if port is None or port == _USUAL_PORTS[url.scheme]:
        return f"{url.scheme}://{host}"
    return f"{url.scheme}://{host}:{port}"
