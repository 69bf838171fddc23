"""What a reply cost. Worked out afresh each run, so a new price needs no new recording."""

from functools import cache
from importlib.util import find_spec

from .provider import Provider
from .recording import Recording
from .settings import Price

_TOKENS_PER_PRICE = 1e6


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


def cost_of(recording: Recording, provider: Provider) -> float | None:
    """Returns what a provider's reply cost in dollars, or None if that is unknown."""
    settings = provider.settings
    return cost_at(
        recording, settings.price, provider.priced_at if settings.name else None, settings.name
    )


def cost_at(
    recording: Recording, price: Price | None, url: str | None, model: str | None = None
) -> float | None:
    """Returns what a reply from this address cost in dollars, or None if that is unknown.

    The suite's own price comes first, then the cost that the service reported, then the list.
    """
    input_tokens = recording.input_tokens
    output_tokens = recording.output_tokens
    if price is not None:
        if input_tokens is not None and output_tokens is not None:
            return (input_tokens * price.input + output_tokens * price.output) / _TOKENS_PER_PRICE
        if price.input == price.output and recording.total_tokens is not None:
            return recording.total_tokens * price.input / _TOKENS_PER_PRICE
    if recording.cost is not None:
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
