"""Our verdicts on other people's data, beside theirs."""

import json
import re

import pytest

from ..support.project import shared

REPLAYS = 'provider = "python"\ntarget = "given:answer"'


def passes(project, cases):
    """Each case's `vars.answer` is the model's answer."""
    project.write("given.py", "def answer(request): return request.vars['answer']")
    project.suite([{"id": str(n)} | c for n, c in enumerate(cases)], model=REPLAYS)
    return [record.passed for record in project.records()]


def regex(pattern, wanted=True, **keys):
    return {"type": "regex" if wanted else "not-regex", "value": pattern, **keys}


def counted(pattern, relation, count, **keys):
    return [regex(rf"\A(?>(?s:.*?)(?:{pattern})){{{count}}}", relation == "at least", **keys)]


def stated(name, k):
    """An IFEval instruction as assertions; None where it needs a language or sentence model."""
    loose = {"ignoreCase": True, "trim": True}
    match name.partition(":")[2]:
        case "no_comma":
            return [{"type": "not-contains", "value": ","}]
        case "existence":
            return [{"type": "icontains-all", "value": k["keywords"]}]
        case "forbidden_words":
            return [regex(rf"\b{word}\b", False, **loose) for word in k["forbidden_words"]]
        case "frequency":
            return counted(k["keyword"].strip(), k["relation"], k["frequency"], **loose)
        case "letter_frequency":
            return counted(re.escape(k["letter"]), k["let_relation"], k["let_frequency"], **loose)
        case "number_words":
            least = {"type": "length", "unit": "words", "min": k["num_words"]}
            return [least if k["relation"] == "at least" else least | {"type": "not-length"}]
        case "quotation":
            return [regex(r'(?s)\A".*"\Z', trim=True)]
        case "end_checker":
            return [regex(rf'{re.escape(k["end_phrase"].strip())}"*\Z', **loose)]
        case "repeat_prompt":
            return [{"type": "starts-with", "value": k["prompt_to_repeat"], **loose}]
        case "title":
            return [regex(r"<<[^\n]*[^\s<>][^\n]*>>")]
        case "postscript":
            return [regex(k["postscript_marker"].rstrip(".").replace(".", r"\.\s?"), **loose)]
        case "number_placeholders":
            return counted(r"\[.*?\]", "at least", k["num_placeholders"])
        case "number_highlighted_sections":
            return counted(r"\*[^\n*]*[^\s*][^\n*]*\*", "at least", k["num_highlights"])
        case "multiple_sections":
            return counted(rf"{k['section_spliter'].strip()}\s?\d+", "at least", k["num_sections"])
        case "number_bullet_lists":
            bullet, count = r"(?m:^\s*(?:\*[^*]|-))", k["num_bullets"]
            return counted(bullet, "at least", count) + counted(bullet, "less than", count + 1)
        case "number_paragraphs":
            text = r"(?:(?!\*\*\*)(?s:.))++"
            between = rf"{text}(?:\*\*\*\s*+{text}){{{k['num_paragraphs'] - 1}}}"
            return [regex(rf"\A(?:\*\*\*)?{between}(?:\*\*\*)?\Z", trim=True)]
        case "two_responses":
            text = r"(?:(?!\*{6})(?s:.))++"
            return [regex(rf"\A(?:\*{{6}})?{text}\*{{6}}{text}(?:\*{{6}})?\Z", trim=True)]
        case "constrained_response":
            answers = [f"My answer is {word}." for word in ("yes", "no", "maybe")]
            return [{"type": "contains-any", "value": answers}]
        case "json_format":
            return [{"type": "contains-json"}, regex(r"(?s)\A[`\[{].*[`\]}]\Z", trim=True)]
    return None


def test_ifeval_row_by_row(project):
    cases, official = [], []
    for row in map(json.loads, shared("outside/ifeval/gpt4.jsonl").read_bytes().splitlines()):
        verdicts = zip(row["instruction_id_list"], row["kwargs"], row["strict"] or (), strict=False)
        for name, keys, verdict in verdicts:
            if checks := stated(name, keys):
                cases.append({"vars": {"answer": row["response"]}, "assert": checks})
                official.append((row["key"], name, verdict))
    ours = passes(project, cases)
    assert [row for row, passed in zip(official, ours, strict=True) if row[2] != passed] == []
    assert len(cases) == 425


def test_json_patch_pairs(project):
    cases, expected = [], []
    for name in ("tests.json", "spec_tests.json"):
        for pair in json.loads(shared(f"outside/json-patch-tests/{name}").read_bytes()):
            if "expected" not in pair:
                continue
            before, after = (json.dumps(pair[k], sort_keys=True) for k in ("doc", "expected"))
            touched = [op[k] for op in pair["patch"] for k in ("path", "from") if k in op]
            # An edit inside an array shifts what follows, so that top-level value may differ.
            tops = [p.split("/")[1:2] if isinstance(pair["doc"], dict) else [] for p in touched]
            keys = [[key.replace("~1", "/").replace("~0", "~") for key in top] for top in tops]
            only = ["$" + (json.dumps(key) if key else "") for key in keys]
            matches = {"assert": [{"type": "matches", "value": pair["expected"]}]}
            for answer, checks, holds in (
                (after, matches, True),
                (before, matches, before == after),
                (after, {"expectedResult": {"changes": {"only": only}}}, True),
                (after, {"expectedResult": {"changes": {"only": []}}}, before == after),
            ):
                cases.append({"vars": {"answer": answer}, "currentConfig": pair["doc"], **checks})
                expected.append(holds)
    assert passes(project, cases) == expected
    assert len(cases) == 4 * 49


@pytest.mark.parametrize(
    ("judge", "counts"),
    [
        ("GPT-4", (95, 96, 95)),
        ("ChatGPT", (80, 83, 71)),
        ("LLaMA2", (79, 82, 79)),
        ("PaLM2", (78, 88, 80)),
        ("Falcon", (71, 77, 52)),
    ],
)
def test_llmbar_gives_its_authors_counts(project, judge, counts):
    pairs = str(shared("outside/llmbar/pairs.jsonl"))
    out = project.command("judge-check", pairs, "--replay", judge).out
    assert tuple(map(int, re.findall(r"(\d+)/100", out))) == counts
