"""Embeddings, from OpenAI and every compatible server."""

import base64
import struct
from typing import Any

from ...._util.jsondata import dump
from ...call import ModelCall, Reply
from ...wire.openai_api import chat_usage
from .service import OpenAIService


def _numbers(embedding: Any) -> list[float]:
    """The numbers of a vector, which `encoding_format = "base64"` packs as 32-bit floats."""
    try:
        if isinstance(embedding, str):
            return [number for (number,) in struct.iter_unpack("<f", base64.b64decode(embedding))]
        return [float(number) for number in embedding]
    except (struct.error, OverflowError):
        raise ValueError("a vector does not consist of floats") from None


def _vectors(answer: Any, expected_count: int) -> list[list[float]]:
    """The answer's vectors in the order of the texts. Raises ValueError if any is unusable."""
    vectors = []
    for row in sorted(answer["data"], key=lambda row: row.get("index", 0)):
        # Five digits halve a recording, and move no cosine that a threshold could see.
        vector = [float(f"{number:.5g}") for number in _numbers(row["embedding"])]
        if not any(vector):
            raise ValueError("a vector has no direction")
        vectors.append(vector)
    lengths = {len(vector) for vector in vectors}
    if len(vectors) != expected_count or len(lengths) > 1:
        raise ValueError("the vectors do not fit the texts")
    return vectors


class Embeddings(OpenAIService):
    """Asks for embeddings in place of a chat's next message."""

    async def complete(self, call: ModelCall) -> Reply:
        """Answers with the vector of each message, as JSON."""
        texts = [message.content for message in call.chat.messages]
        body = {**self.settings.params, "model": self.settings.name, "input": texts}
        answer = await self.request_json("POST", self.endpoint("/embeddings"), body)
        with self.reading(answer):
            self.check_for_error(answer)
            vectors = _vectors(answer, len(texts))
            usage = chat_usage(answer.get("usage"))
            if usage["input_tokens"] is not None:
                usage["output_tokens"] = 0
            return Reply(dump(vectors), **usage)
