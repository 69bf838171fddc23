"""deepeval at its fastest: answers gathered with aiohttp; no display, no cache."""

import asyncio

import aiohttp
from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase
from work import PROMPTS, URL, is_right, request, text_of


class Right(BaseMetric):
    threshold = 1

    def measure(self, test_case, *_, **__):
        self.success = is_right(test_case.actual_output)
        self.score = float(self.success)
        return self.score

    async def a_measure(self, test_case, *_, **__):
        return self.measure(test_case)

    def is_successful(self):
        return self.success


async def answered():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=64)) as session:

        async def answer(prompt):
            async with session.post(URL, json=request(prompt)) as response:
                return LLMTestCase(input=prompt, actual_output=text_of(await response.json()))

        return await asyncio.gather(*map(answer, PROMPTS))


result = evaluate(
    asyncio.run(answered()),
    [Right()],
    async_config=AsyncConfig(max_concurrent=64),
    display_config=DisplayConfig(show_indicator=False, print_results=False),
    cache_config=CacheConfig(write_cache=False),
)
assert sum(test.success for test in result.test_results) == len(PROMPTS)
