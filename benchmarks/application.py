"""An application on the `openai` package that makes five calls for a question.

Run alone, as `application.py COUNT`, it answers that many questions, 64 at once.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

from openai import OpenAI

client = OpenAI(base_url=os.environ["MOCK_URL"], api_key="none")


def answer(question: str) -> str:
    messages = []
    for step in range(5):
        messages.append({"role": "user", "content": f"{question}, step {step}"})
        response = client.chat.completions.create(model="mock", messages=messages)
        messages.append({"role": "assistant", "content": response.choices[0].message.content})
    return messages[-1]["content"]


if __name__ == "__main__":
    with ThreadPoolExecutor(64) as pool:
        list(pool.map(answer, [f"Question {n}" for n in range(int(sys.argv[1]))]))
