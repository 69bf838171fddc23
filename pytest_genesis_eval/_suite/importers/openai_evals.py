"""OpenAI evals: a file of samples, or the registry entry that names one."""

import re
from pathlib import Path
from typing import Any

from ..._util.errors import InputError
from ..._util.files import read_json_lines, shown
from ..._util.jsondata import as_text
from ..file_values import literal
from ..prompt_edits import as_template
from .draft import DEFAULT_MODEL, Draft, slug

GRADERS = ("Match", "Includes", "FuzzyMatch")


def _assertion(grader: str, ideal: Any) -> dict[str, Any]:
    ideals = [as_text(one) for one in (ideal if isinstance(ideal, list) else [ideal])]
    if grader != "Match":
        return {
            "type": "contains-any" if grader == "Includes" else "icontains-any",
            "value": ideals,
        }
    if len(ideals) == 1:
        return {"type": "starts-with", "value": literal(ideals[0])}
    return {"type": "regex", "value": rf"\A(?:{'|'.join(map(re.escape, ideals))})"}


def _turns(sample: Any, where: str, draft: Draft) -> list[dict[str, str]]:
    try:
        given = sample["input"]
        turns = [{"role": "user", "content": given}] if isinstance(given, str) else given
        for key in {key for turn in turns for key in turn} - {"role", "content"}:
            draft.note(f"The key {key!r} of messages is left out.")
        if not turns:
            raise LookupError
        return [{"role": turn["role"], "content": turn["content"]} for turn in turns]
    except (LookupError, TypeError):
        raise InputError(f"{where}: a sample needs `input`: text, or chat messages.") from None


def import_samples(path: Path, grader: str | None) -> Draft:
    draft = Draft({"model": DEFAULT_MODEL})
    draft.note(f"Samples name no model. [model] is {DEFAULT_MODEL['name']}: change it to yours.")
    if grader is None:
        draft.note("Samples name no grader. Match (starts with an ideal) is used; see --grader.")
    elif grader == "FuzzyMatch":
        draft.note("FuzzyMatch became the stricter icontains-any: the answer must hold an ideal.")
    samples = read_json_lines(path)
    chats = [_turns(sample, f"{shown(path)}:{line}", draft) for line, sample in samples]
    first = chats[0][0] if chats else {}
    if first.get("role") == "system" and all(chat[0] == first and chat[1:] for chat in chats):
        draft.files["prompts/system.md"] = as_template(first["content"])
        draft.settings["prompt"] = {"system": "prompts/system.md"}
        chats = [chat[1:] for chat in chats]
    for (line, sample), (*history, last) in zip(samples, chats, strict=True):
        if last["role"] != "user":
            draft.note(f"A last message of role {last['role']!r} is sent as the user's.")
        case: dict[str, Any] = {
            "id": f"{slug(path.stem)}-{line}",
            "prompt": literal(last["content"]),
        }
        if history:
            case["history"] = [turn | {"content": literal(turn["content"])} for turn in history]
        ideal = sample.get("ideal")
        if ideal in (None, "", []) or (isinstance(ideal, list) and "" in ideal):
            case["skip"] = "not imported: it has no ideal that could fail"
        else:
            case["assert"] = [_assertion(grader or "Match", ideal)]
        for key in sample.keys() - {"input", "ideal"}:
            draft.note(f"The key {key!r} of samples is left out.")
        draft.cases.append(case)
    return draft


def import_registry(entries: list[dict[str, Any]], path: Path) -> Draft:
    grader, arguments = str(entries[0]["class"]).rpartition(":")[2], entries[0].get("args") or {}
    if len(entries) > 1 or grader not in GRADERS:
        raise InputError(
            f"{shown(path)}: only one eval of the classes {', '.join(GRADERS)} can be imported; "
            f"this has {len(entries)}, the first {grader}. Import its samples with --grader."
        )
    name = str(arguments.get("samples_jsonl"))
    places = (path.parent / name, path.parent.parent / "data" / name)
    draft = import_samples(next((place for place in places if place.exists()), places[0]), grader)
    for key in arguments.keys() - {"samples_jsonl"}:
        draft.note(f"The argument {key!r} is left out.")
    return draft
