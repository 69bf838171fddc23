from google import genai
from shop import SYSTEM, URL, look_up

client = genai.Client(http_options={"base_url": URL.removesuffix("/v1")})
OPTIONS = {"model": "mock", "config": {"system_instruction": SYSTEM, "tools": [look_up]}}


def sync(question):
    return client.chats.create(**OPTIONS).send_message(question).text


async def asynchronous(question):
    return (await client.aio.chats.create(**OPTIONS).send_message(question)).text
