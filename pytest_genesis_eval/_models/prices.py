"""What a reply cost. Worked out afresh each run, so a new price needs no new recording."""

from functools import cache
from importlib.util import find_spec

from .._util.sums import known_sum
from .provider import Provider
from .recording import Recording, usable_cost, usable_count
from .settings import Price

_TOKENS_PER_PRICE = 1e6
_COUNTS = ("input_tokens", "output_tokens", "total_tokens")


def add_usage(recording: Recording, earlier_try: Recording) -> None:
    """Adds to a recording what an earlier try of its call used, so that replays cost the same."""
    for name in _COUNTS:
        counts = [usable_count(getattr(one, name)) for one in (recording, earlier_try)]
        if counts[0] is not None:  # What is unknown stays unknown.
            setattr(recording, name, known_sum(counts))
    cached = [usable_count(one.cached_input_tokens) for one in (recording, earlier_try)]
    recording.cached_input_tokens = known_sum(cached)
    if recording.cost is not None:
        recording.cost += usable_cost(earlier_try.cost) or 0


@cache
def _has_price_list() -> bool:
    return find_spec("genai_prices") is not None


@cache
def _listed_cost(url: str, model: str, input_tokens: int, output_tokens: int) -> float | None:
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    try:
        return float(calc_price(usage, model, provider_api_url=url).total_price)
    except LookupError:
        return None


def _input_cost(price: Price, tokens: int, cached: int | None) -> float:
    """Returns millionths of a dollar. A cached count that cannot be right earns no discount."""
    if price.cached_input is None or cached is None or not 0 <= cached <= tokens:
        return tokens * price.input
    return (tokens - cached) * price.input + cached * price.cached_input


def cost_of(recording: Recording, provider: Provider) -> float | None:
    """Returns what a provider's reply cost in dollars, or None if that is unknown."""
    settings = provider.settings
    url = provider.priced_at if settings.name else None
    return cost_at(recording, settings.price, url, settings.name_at_service)


def cost_at(
    recording: Recording, price: Price | None, url: str | None, model: str | None = None
) -> float | None:
    """Returns what a reply from this address cost in dollars, or None if that is unknown.

    The suite's own price comes first, then the cost that the service reported, then the list.
    """
    input_tokens = usable_count(recording.input_tokens)
    output_tokens = usable_count(recording.output_tokens)
    total_tokens = usable_count(recording.total_tokens)
    if price is not None:
        if input_tokens is not None and output_tokens is not None:
            input_cost = _input_cost(price, input_tokens, recording.cached_input_tokens)
            return (input_cost + output_tokens * price.output) / _TOKENS_PER_PRICE
        if price.input == price.output and total_tokens is not None:
            return total_tokens * price.input / _TOKENS_PER_PRICE
    if usable_cost(recording.cost) is not None:
        return recording.cost
    if input_tokens is None or output_tokens is None:
        return None

    # No listed service is on plain HTTP, and the list is slow to import.
    if not url or not url.startswith("https:"):
        return None
    if not _has_price_list():
        return None
    return _listed_cost(
        url.partition("?")[0], model or recording.model, input_tokens, output_tokens
    )
