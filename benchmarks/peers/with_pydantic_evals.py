"""pydantic-evals at its fastest: aiohttp, and no progress bar or table."""

import asyncio

import aiohttp
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator
from work import PROMPTS, URL, is_right, request, text_of


class Right(Evaluator):
    def evaluate(self, ctx):
        return is_right(ctx.output)


async def main():
    dataset = Dataset(name="titles", cases=[Case(inputs=p) for p in PROMPTS], evaluators=[Right()])
    async with aiohttp.ClientSession() as session:

        async def answer(prompt):
            async with session.post(URL, json=request(prompt)) as response:
                return text_of(await response.json())

        report = await dataset.evaluate(answer, max_concurrency=64, progress=False)
    assert (len(report.cases), report.averages().assertions) == (len(PROMPTS), 1)


asyncio.run(main())
