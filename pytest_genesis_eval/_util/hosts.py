"""Tells this machine from other hosts."""

from functools import lru_cache
from ipaddress import ip_address


@lru_cache
def is_loopback(host: str | None) -> bool:
    """Says whether a host is `localhost` or a loopback address. No name is looked up."""
    if host is None:
        return False
    if host == "localhost":
        return True
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return False
