"""What a reply cost. Worked out afresh each run, so a new price needs no new recording."""

from functools import cache
from importlib.util import find_spec

from .provider import Provider
from .recording import Recording


@cache
def _has_price_list() -> bool:
    return find_spec("genai_prices") is not None


@cache
def _listed(url: str, model: str, input_tokens: int, output_tokens: int) -> float | None:
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    try:
        return float(calc_price(usage, model, provider_api_url=url).total_price)
    except LookupError:
        return None


def cost_of(recording: Recording, provider: Provider) -> float | None:
    price, url, model = provider.settings.price, provider.priced_at, provider.settings.name
    read, written = recording.input_tokens, recording.output_tokens
    if price and read is not None and written is not None:
        return (read * price.input + written * price.output) / 1e6
    if price and price.input == price.output and recording.total_tokens is not None:
        return recording.total_tokens * price.input / 1e6
    if recording.cost is not None or read is None or written is None:
        return recording.cost
    # No listed service is on plain HTTP, and the list is slow to import.
    listed = url and url.startswith("https:") and _has_price_list()
    return _listed(url, model, read, written) if listed and model else None
