"""Batched generation with transformers. Importing this needs the `local` extra."""

import copy
import threading
import time
from typing import Any

import torch
import transformers

from ...._util.errors import NoMeasurement
from ...call import ModelCall, Reply
from .tool_calls import CLOSING_TAG, OPENING_TAG, template_messages, template_tools, with_calls_read

_DEFAULT_MAX_TOKENS = 512
_LEAST_SHARED_TOKENS = 32

Tokens = list[int]


def _generation_options(params: dict[str, Any]) -> dict[str, Any]:
    """Takes the names that chat servers use, so that a suite can change provider."""
    options = dict(params)
    max_tokens = options.pop("max_tokens", _DEFAULT_MAX_TOKENS)
    options.setdefault("max_new_tokens", max_tokens)
    if "temperature" in options:
        options.setdefault("do_sample", options["temperature"] > 0)
        if not options["temperature"]:
            del options["temperature"]
    return options


def _common_length(rows: list[Tokens]) -> int:
    """Returns how many tokens at their start all the rows have in common."""
    for index, column in enumerate(zip(*rows, strict=False)):
        if len(set(column)) > 1:
            return index
    return min(len(row) for row in rows)


def _padded(prompts: list[Tokens], shared: int, pad: int) -> tuple[list[Tokens], list[list[int]]]:
    """Returns the prompts at one length, and the attention mask that hides their padding.

    The padding comes after the `shared` first tokens, so that those stay where the cache has them.
    """
    width = max(len(prompt) for prompt in prompts)
    rows = []
    mask = []
    for prompt in prompts:
        padding = width - len(prompt)
        own_tokens = prompt[shared:]
        rows.append(prompt[:shared] + [pad] * padding + own_tokens)
        mask.append([1] * shared + [0] * padding + [1] * len(own_tokens))
    return rows, mask


class ChatModel:
    """A chat model that is loaded into this process, from a folder or by its name on the hub."""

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
        end_tokens = self._model.generation_config.eos_token_id
        if not isinstance(end_tokens, list):
            end_tokens = [end_tokens]
        self._end_tokens = {self._tokenizer.eos_token_id, *end_tokens} - {None}
        self._unsaid_tokens = {
            number
            for number, token in self._tokenizer.added_tokens_decoder.items()
            if token.special and token.content not in (OPENING_TAG, CLOSING_TAG)
        }
        self._context_length = getattr(self._model.config, "max_position_embeddings", None)
        # Padding after a shared prefix is exact only where every layer attends to all tokens.
        layers = transformers.DynamicCache(config=self._model.config).layers
        self._shares_prefix = all(type(layer) is transformers.DynamicLayer for layer in layers)
        self._prefix: Tokens = []
        self._prefix_cache: Any = None

    def answer(
        self,
        calls: list[ModelCall],
        params: dict[str, Any],
        timeout: float,
        cancelled: threading.Event,
    ) -> list[Reply | NoMeasurement]:
        """Answers the calls in one batch. Each gets a reply, or the reason why it has none."""
        prompts = [self._prompt(call) for call in calls]
        sound = [prompt for prompt in prompts if isinstance(prompt, list)]
        replies = []
        if sound:
            with torch.inference_mode():
                replies = self._generate(sound, params, timeout, cancelled)

        results: list[Reply | NoMeasurement] = []
        for call, prompt in zip(calls, prompts, strict=True):
            result = replies.pop(0) if isinstance(prompt, list) else prompt
            if call.tools and isinstance(result, Reply):
                result = with_calls_read(result)
            results.append(result)
        return results

    def _prompt(self, call: ModelCall) -> Tokens | NoMeasurement:
        """Returns a call's tokens, or the reason why this model cannot take it."""
        if call.tools and OPENING_TAG not in str(self._tokenizer.chat_template):
            # Calls in another form would be taken for text, and `not-tool-called` would pass.
            return NoMeasurement(
                f"This model does not call tools in {OPENING_TAG} blocks, as Granite and Qwen do. "
                "Use such a model, or serve this one with llama.cpp or vLLM.",
                stops_run=True,
            )
        tokens: Tokens = self._tokenizer.apply_chat_template(
            template_messages(call),
            tools=template_tools(call),
            add_generation_prompt=True,
            return_dict=False,
        )
        if self._context_length and len(tokens) >= self._context_length:
            return NoMeasurement(
                f"The prompt is over the model's context of {self._context_length} tokens. "
                "Shorten it."
            )
        return tokens

    def _text(self, tokens: Tokens) -> str:
        text: str = self._tokenizer.decode(
            [one for one in tokens if one not in self._unsaid_tokens]
        )
        return text

    def _shared_cache(self, prompts: list[Tokens]) -> tuple[int, Any]:
        """Returns how many tokens at the start of every prompt are read already, and their cache.

        The system prompt and examples are most of each prompt, so they are read only once.
        """
        # Generation needs at least one token that is not in the cache.
        heads = [prompt[:-1] for prompt in prompts]
        shared = _common_length(heads)
        if not self._shares_prefix or shared < _LEAST_SHARED_TOKENS:
            return 0, None
        reusable = _common_length([self._prefix, *heads])
        if reusable < shared / 2:
            self._read_prefix(heads[0][:shared])
            reusable = shared

        cache = copy.deepcopy(self._prefix_cache)  # Generation writes to the cache that it gets.
        surplus = len(self._prefix) - reusable
        if surplus:
            cache.crop(-surplus)
        cache.batch_repeat_interleave(len(prompts))
        return reusable, cache

    def _read_prefix(self, prefix: Tokens) -> None:
        self._prefix = prefix
        self._prefix_cache = transformers.DynamicCache(config=self._model.config)
        tokens = torch.tensor([prefix], device=self._model.device)
        self._model.base_model(tokens, cache=self._prefix_cache, use_cache=True)

    def _generate(
        self,
        prompts: list[Tokens],
        params: dict[str, Any],
        timeout: float,
        cancelled: threading.Event,
    ) -> list[Reply | NoMeasurement]:
        started = time.perf_counter()
        options = _generation_options(params)
        shared, cache = self._shared_cache(prompts)
        cache_options = {"cache": cache} if shared else {}
        pad = min(self._end_tokens)
        rows, mask = _padded(prompts, shared, pad)
        step_times: list[float] = []

        def should_stop(tokens: Any, *_: object, **__: object) -> Any:
            step_times.append(time.perf_counter() - started)
            stop = cancelled.is_set() or step_times[-1] > timeout
            return torch.full((len(tokens),), stop, device=tokens.device)

        output = self._model.generate(
            torch.tensor(rows, device=self._model.device),
            attention_mask=torch.tensor(mask, device=self._model.device),
            pad_token_id=pad,
            eos_token_id=sorted(self._end_tokens),
            stopping_criteria=transformers.StoppingCriteriaList([should_stop]),
            **cache_options,
            **options,
        )
        prompt_width = len(rows[0])
        generated = output[:, prompt_width:].tolist()

        results: list[Reply | NoMeasurement] = []
        for prompt, row in zip(prompts, generated, strict=True):
            tokens = self._up_to_end(row)
            has_ended = not self._end_tokens.isdisjoint(tokens)
            if not has_ended and len(tokens) < options["max_new_tokens"]:
                message = f"The local model took over {timeout:g} s. Raise model.timeout."
                results.append(NoMeasurement(message, retryable=True))
                continue
            reply = Reply(
                self._text(tokens),
                input_tokens=len(prompt),
                output_tokens=len(tokens),
                finish="stop" if has_ended else "length",
                duration=step_times[len(tokens) - 1] * 1000,
            )
            results.append(reply)
        return results

    def _up_to_end(self, row: Tokens) -> Tokens:
        """Drops the padding that follows a row's first end token while longer replies go on."""
        for index, token in enumerate(row):
            if token in self._end_tokens:
                return row[: index + 1]
        return row
