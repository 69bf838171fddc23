import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2

from pytest_genesis_eval import Reply, Request

from .models import Invoice


@asynccontextmanager
async def model_client() -> AsyncIterator[httpx2.AsyncClient]:
    url = os.environ.get("MODEL_URL", "http://127.0.0.1:18360/v1")
    async with httpx2.AsyncClient(base_url=url, timeout=None) as client:
        yield client


async def extract(request: Request) -> Reply:
    document = {"role": "system", "content": request.attachments[0].data.decode()}
    body = {
        "messages": [document, *request.messages],  # the last of these may be a correction
        "response_format": {"type": "json_object", "schema": Invoice.model_json_schema()},
        "temperature": 0,
        "max_tokens": 100,
    }
    answer = (await request.clients.post("/chat/completions", json=body)).raise_for_status().json()
    text = answer["choices"][0]["message"]["content"]
    return Reply(text, total_tokens=answer["usage"]["total_tokens"])
