"""Compatible servers have words of their own for the end of an answer."""

import pytest

from ..support.server import Raw, completion


def message(text, reason):
    return Raw({"content": [{"type": "text", "text": text}], "stop_reason": reason})


@pytest.fixture(params=["openai", "anthropic"])
def ending_with(request, project, server):
    def record(reason, more=""):
        reply = completion if request.param == "openai" else message
        server.reply = reply("ok", reason)
        model = f'provider = "{request.param}"\nname = "mock"\nbase_url = "URL"\nretries = 0\n'
        return project.record(model + more)

    return record


@pytest.mark.parametrize("reason", ["stop", "end", "normal", "COMPLETE", ""])
def test_a_known_word_for_a_whole_answer_passes(ending_with, reason):
    assert ending_with(reason).passed


def test_a_servers_own_word_passes_once_it_is_listed(ending_with):
    assert "model.normal_finish_reasons" in ending_with("Fertig").error.message
    assert ending_with("Fertig", 'normal_finish_reasons = ["Fertig"]').passed


def test_a_cut_off_cannot_be_listed_as_normal(ending_with):
    assert "cut off" in ending_with("length", 'normal_finish_reasons = ["length"]').failures[0]
