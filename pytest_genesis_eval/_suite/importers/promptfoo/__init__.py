"""A promptfoo config: every prompt and provider, and every test."""

from itertools import product
from pathlib import Path
from typing import Any

from ...._util.errors import InputError
from ...._util.files import shown
from ..draft import DEFAULT_MODEL, Draft, slug
from .prompts import import_prompts
from .providers import import_provider
from .source import Source, listed
from .tests import import_tests

_READ = {"description", "prompts", "providers", "targets", "defaultTest", "tests", "$schema"}


def _models(config: dict[str, Any], source: Source, draft: Draft) -> dict[str, dict[str, Any]]:
    providers = source.each(config.get("providers") or config.get("targets"))
    models = dict(filter(None, (import_provider(provider, draft) for provider in providers)))
    if not models:
        draft.note(f"No provider could be imported. [model] is {DEFAULT_MODEL['name']}: change it.")
    return models or {"": DEFAULT_MODEL}


def _add_graders(default_test: dict[str, Any], draft: Draft) -> None:
    types = {
        check["type"].removeprefix("not-") for c in draft.cases for check in c.get("assert", ())
    }
    if "llm-rubric" in types:
        named = (default_test.get("options") or {}).get("provider")
        judge = (import_provider(named, draft) if named else None) or ("", DEFAULT_MODEL)
        draft.settings["judge"] = judge[1]
        draft.note(f"The judge is {judge[1].get('name')}, with our own grading prompt.")
    if "similar" in types:
        draft.settings["embeddings"] = {"provider": "openai", "name": "text-embedding-3-large"}


def _import(config: dict[str, Any], source: Source) -> Draft:
    draft = Draft()
    for key in sorted(config.keys() - _READ):
        draft.note(f"The setting {key!r} is left out, with any tests or assertions in it.")
    prompts, variables = import_prompts(
        listed(config.get("prompts") or "{{ prompt }}"), source, draft
    )
    models = _models(config, source, draft)
    first, *others = product(prompts.items(), models.items())
    draft.settings |= {"prompt": {k: v for k, v in first[0][1].items() if v}, "model": first[1][1]}
    for (prompt_name, prompt), (model_name, model) in others:
        name = "-".join([prompt_name] * (len(prompts) > 1) + [model_name] * (len(models) > 1))
        own = {"prompt": prompt} if prompt is not first[0][1] else {}
        own |= {"model": model} if model is not first[1][1] else {}
        draft.settings.setdefault("variants", {})[draft.unique(slug(name))] = own
    default_test: dict[str, Any] = next(iter(source.each(config.get("defaultTest"))), {})
    import_tests(source.each(config.get("tests")) or [{}], default_test, variables, source, draft)
    _add_graders(default_test, draft)
    return draft


def import_config(config: dict[str, Any], path: Path) -> Draft:
    try:
        return _import(config, Source(path.parent))
    except (TypeError, AttributeError, LookupError) as error:
        raise InputError(
            f"{shown(path)} does not have the shape of a promptfoo config ({error!r}). "
            "Check it with `promptfoo validate`."
        ) from None
