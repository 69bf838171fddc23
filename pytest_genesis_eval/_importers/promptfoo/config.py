"""Imports a promptfoo config: every prompt and provider, and every test."""

from itertools import product
from pathlib import Path
from typing import Any

from ..._util.errors import InputError
from ..._util.files import shown
from ..._util.jsondata import dump
from ..draft import DEFAULT_MODEL, Draft, slug
from .conversations import join_into_conversations
from .prompts import PromptImporter, PromptTable
from .providers import ModelTable, import_provider
from .references import References
from .source import Source
from .tests import ImportedTest, import_tests

_KNOWN_KEYS = {"description", "prompts", "providers", "targets", "defaultTest", "tests", "$schema"}


def _models(config: dict[str, Any], source: Source) -> dict[str, ModelTable]:
    """Return a `[model]` table for each provider, by name. There is always at least one."""
    models = {}
    for provider in source.each(config.get("providers") or config.get("targets")):
        model = import_provider(provider, source)
        if model is not None:
            models[model.name] = model.table
    if not models:
        source.note(
            f"No provider could be imported. [model] is {DEFAULT_MODEL['name']}: change it."
        )
        return {"": DEFAULT_MODEL}
    return models


def _add_combinations(
    prompts: dict[str, PromptTable], models: dict[str, ModelTable], draft: Draft
) -> None:
    """Make the first prompt and model the suite's own, and every other pair of them a variant."""
    (first_prompt, first_model), *other_pairs = product(prompts, models)
    draft.settings["prompt"] = dict(prompts[first_prompt])
    draft.settings["model"] = models[first_model]

    variants = {}
    for prompt_name, model_name in other_pairs:
        name_parts = []
        if len(prompts) > 1:
            name_parts.append(prompt_name)
        if len(models) > 1:
            name_parts.append(model_name)
        variant: dict[str, PromptTable | ModelTable] = {}
        if prompt_name != first_prompt:
            variant["prompt"] = prompts[prompt_name]
        if model_name != first_model:
            variant["model"] = models[model_name]
        variants[draft.unique(slug("-".join(name_parts)))] = variant
    if variants:
        draft.settings["variants"] = variants


def _types_used(draft: Draft) -> set[str]:
    assertions = [one for case in draft.cases for one in case["assert"]]
    inner = [one for assertion in assertions for one in assertion.get("assert", [])]
    return {one["type"].removeprefix("not-") for one in (*assertions, *inner)}


def _add_graders(default_test: dict[str, Any], source: Source) -> None:
    """Add the judge and the embedding model to the settings, if the assertions need them."""
    draft = source.draft
    types_used = _types_used(draft)
    if types_used & {"llm-rubric", "context-faithfulness"}:
        provider = (default_test.get("options") or {}).get("provider")
        model = import_provider(provider, source) if provider else None
        judge = model.table if model else DEFAULT_MODEL
        draft.settings["judge"] = judge
        draft.note(f"The judge is {judge.get('name')}, with our own grading prompt.")
    if "similar" in types_used:
        draft.settings["embeddings"] = {"provider": "openai", "name": "text-embedding-3-large"}


def _offer_tools(draft: Draft) -> None:
    """Move the provider's `tools` into a file of their own, so that checks can see their calls."""
    variants = draft.settings.get("variants", {}).values()
    models = [draft.settings["model"], *(one["model"] for one in variants if "model" in one)]
    tools, *others = [model.get("params", {}).pop("tools", None) for model in models]
    if tools:
        draft.files["tools.json"] = dump(tools) + "\n"
        draft.settings["prompt"]["tools"] = "tools.json"
    if any(other != tools for other in others):
        draft.note("Every variant is offered the tools of the first provider.")
    if _types_used(draft) & {"tool-called", "tool-sequence"}:
        draft.note(
            "Trajectories became checks of tool calls. They need [prompt] tools with the cases' "
            "toolResults, or an application that returns its calls."
        )


def _mark_spent_vars(tests: list[ImportedTest], used: set[str], draft: Draft) -> None:
    """Make notes of the vars whose values are filled in, since editing one changes nothing."""
    types_used = _types_used(draft)
    if "python" in types_used:
        return  # Its code may read any var.
    if "context-faithfulness" in types_used:
        used = used | {"context"}
    spent = {name for test in tests for name in test.mark_spent_vars(used)}
    if spent:
        names = ", ".join(sorted(spent))
        draft.note(f"No prompt file reads these vars, so each now starts with `_`: {names}.")


def _note_differences(has_a_chat: bool, models: dict[str, ModelTable], draft: Draft) -> None:
    if has_a_chat and any(model["provider"] == "echo" for model in models.values()):
        draft.note("`echo` answers a chat with its last message here, and with all of it there.")
    draft.note(
        "Checks here leave out a model's reasoning, take Unicode's equal forms of a text for one, "
        "and fail an empty, refused or cut-off answer."
    )


def _import(written: dict[str, Any], path: Path) -> Draft:
    source = Source(path.parent)
    draft = source.draft
    references = References(path, written)
    config = references.resolved()
    for key in sorted(config.keys() - _KNOWN_KEYS - references.used_keys):
        draft.note(f"The setting {key!r} is left out, with any tests or assertions in it.")

    default_tests = source.each(config.get("defaultTest"))
    default_test = default_tests[0] if default_tests else {}
    # With no tests, the default test is run once by itself.
    tests = import_tests(source.each(config.get("tests")) or [{}], default_test, source)
    prompts = PromptImporter(tests, source)
    prompts.add_all(config.get("prompts") or "{{ prompt }}")
    for test in tests:
        test.skip_if_incomplete()
    _mark_spent_vars(tests, prompts.variables, draft)

    models = _models(config, source)
    _add_combinations(prompts.tables, models, draft)
    _add_graders(default_test, source)
    _offer_tools(draft)
    if prompts.is_conversation:
        join_into_conversations(draft, tests)
    _note_differences(prompts.has_a_chat, models, draft)
    return draft


def import_config(config: dict[str, Any], path: Path) -> Draft:
    """Draft a suite from the promptfoo config that was read from `path`, or raise an InputError."""
    try:
        return _import(config, path)
    except (TypeError, AttributeError, LookupError) as error:
        raise InputError(
            f"{shown(path)} does not have the shape of a promptfoo config ({error!r}). "
            "Check it with `promptfoo validate`."
        ) from None
