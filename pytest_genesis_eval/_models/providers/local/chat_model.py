"""Batched generation with transformers. Importing this needs the `local` extra."""

import copy
import threading
import time
from typing import Any

import torch
import transformers

from ...._util.errors import NoMeasurement
from ...request import Reply

_DEFAULT_MAX_TOKENS = 512
_LEAST_SHARED_TOKENS = 32


def _generation_options(params: dict[str, Any]) -> dict[str, Any]:
    """Takes the names that chat servers use, so that a suite can change provider."""
    options = dict(params)
    options.setdefault("max_new_tokens", options.pop("max_tokens", _DEFAULT_MAX_TOKENS))
    if "temperature" in options:
        options.setdefault("do_sample", options["temperature"] > 0)
        if not options["temperature"]:
            del options["temperature"]
    return options


def _common_length(rows: list[list[int]]) -> int:
    differing = (i for i, column in enumerate(zip(*rows, strict=False)) if len(set(column)) > 1)
    return next(differing, min(map(len, rows)))


class ChatModel:
    def __init__(self, source: str) -> None:
        transformers.logging.set_verbosity_error()
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        if not self._tokenizer.chat_template:
            raise ValueError("it has no chat template")
        # Most CPUs only emulate the 16-bit floats that models come in, many times slower.
        dtype = "auto" if torch.cuda.is_available() else torch.float32
        self._model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=dtype)
        if torch.cuda.is_available():
            self._model.to("cuda")
        ends = self._model.generation_config.eos_token_id
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._ends.discard(None)
        self._context = getattr(self._model.config, "max_position_embeddings", None)
        # Padding after a shared prefix is exact only where every layer attends to all tokens.
        layers = transformers.DynamicCache(config=self._model.config).layers
        self._shares_prefix = all(type(layer) is transformers.DynamicLayer for layer in layers)
        self._prefix: list[int] = []
        self._prefix_cache: Any = None

    def answer(
        self,
        chats: list[list[dict[str, Any]]],
        params: dict[str, Any],
        timeout: float,
        cancelled: threading.Event,
    ) -> list[Reply | NoMeasurement]:
        prompts = [
            self._tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
            for chat in chats
        ]
        fits = [not self._context or len(prompt) < self._context for prompt in prompts]
        fitting = [prompt for prompt, fit in zip(prompts, fits, strict=True) if fit]
        with torch.inference_mode():
            replies = iter(self._generate(fitting, params, timeout, cancelled) if fitting else [])
        too_long = f"The prompt is over the model's context of {self._context} tokens. Shorten it."
        return [next(replies) if fit else NoMeasurement(too_long) for fit in fits]

    def _shared_cache(self, prompts: list[list[int]]) -> tuple[int, Any]:
        """The system prompt and examples are most of each prompt: read them once."""
        heads = [prompt[:-1] for prompt in prompts]
        reusable = _common_length([self._prefix, *heads])
        shared = _common_length(heads)
        if not self._shares_prefix or shared < _LEAST_SHARED_TOKENS:
            return 0, None
        if reusable < shared / 2:
            self._prefix, reusable = heads[0][:shared], shared
            self._prefix_cache = transformers.DynamicCache(config=self._model.config)
            tokens = torch.tensor([self._prefix], device=self._model.device)
            self._model.base_model(tokens, cache=self._prefix_cache, use_cache=True)
        cache = copy.deepcopy(self._prefix_cache)
        if surplus := len(self._prefix) - reusable:
            cache.crop(-surplus)
        cache.batch_repeat_interleave(len(prompts))
        return reusable, cache

    def _generate(
        self,
        prompts: list[list[int]],
        params: dict[str, Any],
        timeout: float,
        cancelled: threading.Event,
    ) -> list[Reply | NoMeasurement]:
        started = time.perf_counter()
        options = _generation_options(params)
        shared, cache = self._shared_cache(prompts)
        width, pad = max(map(len, prompts)), min(self._ends)
        rows = [p[:shared] + [pad] * (width - len(p)) + p[shared:] for p in prompts]
        mask = [[1] * shared + [0] * (width - len(p)) + [1] * (len(p) - shared) for p in prompts]
        step_times: list[float] = []

        def should_stop(tokens: Any, *_: Any, **__: Any) -> Any:
            step_times.append(time.perf_counter() - started)
            stop = cancelled.is_set() or step_times[-1] > timeout
            return torch.full((len(tokens),), stop, device=tokens.device)

        output = self._model.generate(
            torch.tensor(rows, device=self._model.device),
            attention_mask=torch.tensor(mask, device=self._model.device),
            pad_token_id=pad,
            eos_token_id=sorted(self._ends),
            stopping_criteria=transformers.StoppingCriteriaList([should_stop]),
            **({"cache": cache} if shared else {}),
            **options,
        )
        results: list[Reply | NoMeasurement] = []
        for prompt, row in zip(prompts, output[:, width:].tolist(), strict=True):
            end = next((i + 1 for i, token in enumerate(row) if token in self._ends), None)
            if end is None and len(row) < options["max_new_tokens"]:
                message = f"The local model took over {timeout:g} s. Raise model.timeout."
                results.append(NoMeasurement(message, retryable=True))
                continue
            tokens = row[:end]
            results.append(
                Reply(
                    self._tokenizer.decode(tokens, skip_special_tokens=True),
                    input_tokens=len(prompt),
                    output_tokens=len(tokens),
                    finish="stop" if end else "length",
                    duration=step_times[len(tokens) - 1] * 1000,
                )
            )
        return results
