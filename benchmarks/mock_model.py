"""A chat-completions server on loopback that costs almost no CPU: `mock_model.py DELAY_MS [LIMIT]`.

It prints its port. `GET /count` gives the number of calls since it was last asked, and
`GET /log` the time and the status of each. A LIMIT is a rule from `rate_limits.py`.
"""

import asyncio
import json
import re
import sys
import time
from collections.abc import Callable

from rate_limits import Limit, limit_named


def completion(finish_reason: str, **message: object) -> bytes:
    """The body of a chat completion with this message."""
    message = {"role": "assistant", **message}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "mock"}
    usage = {"prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 30}
    return json.dumps({**head, "choices": [choice], "usage": usage}).encode()


ANSWER = json.dumps({"title": "Summer Sale", "align": "center"})
COMPLETION = completion("stop", content=ANSWER)
TOOL_CALL = {"id": "call", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
CALLING = completion("tool_calls", content=None, tool_calls=[TOOL_CALL])


def reply_to(request: bytes) -> bytes:
    """Calls a tool if the last message asks it to look something up, and otherwise answers."""
    if b"Look up" in request and "Look up" in json.loads(request)["messages"][-1]["content"]:
        return CALLING
    return COMPLETION


async def serve(delay: float, limit: Limit, reply: Callable[[bytes], bytes] = reply_to) -> None:
    calls = 0
    log: list[tuple[float, int]] = []

    async def connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal calls
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                if length := re.search(rb"(?i)content-length: (\d+)", head):
                    request = await reader.readexactly(int(length[1]))
                    calls += 1
                    now = time.monotonic()
                    refusal = limit(now - log[0][0] if log else 0)
                    log.append((now, 200 if refusal is None else 429))
                    if refusal is not None:
                        writer.write(b"HTTP/1.1 429 Wait\r\n%scontent-length: 0\r\n\r\n" % refusal)
                        continue
                    await asyncio.sleep(delay)
                    body = reply(request)
                elif head.startswith(b"GET /log"):
                    body = json.dumps(log).encode()
                else:
                    body, calls = str(calls).encode(), 0
                writer.write(
                    b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n"
                    b"content-length: %d\r\n\r\n%s" % (len(body), body)
                )
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(connection, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]) / 1000, limit_named(*sys.argv[2:])))
