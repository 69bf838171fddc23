"""An HTTP client is wrapped whenever the application imports it, and is never imported for it."""

import pytest

from ..support.project import case
from .conftest import recorded

HEAD = """
import os, sys
URL = os.environ["SHOP_MODEL_URL"] + "/chat/completions"

def body(text):
    return {"model": "mock", "messages": [{"role": "user", "content": text}]}

def said(completion):
    return completion["choices"][0]["message"]["content"]
"""
APPLICATIONS = {
    "httpx2": """
def answer(text):
    import httpx2
    return said(httpx2.post(URL, json=body(text), verify=False).json())
""",
    "requests": """
def answer(text):
    import requests
    return said(requests.post(URL, json=body(text)).json())
""",
    "aiohttp": """
async def answer(text):
    from aiohttp.client import request
    async with request("POST", URL, json=body(text)) as response:
        return said(await response.json())
""",
    "botocore": """
def answer(text):
    import botocore.credentials, urllib3
    return said(urllib3.request("POST", URL, json=body(text)).json())
""",
    "aiohttp, by its package and by a module": """
import asyncio, itertools, time
turns = itertools.count()

def answer(text):
    if not next(turns):
        import aiohttp
    # A thread that came any sooner would deadlock in Python 3.13 itself, without any hook.
    while "aiohttp.client" not in sys.modules:
        time.sleep(0.001)
    from aiohttp.client import ClientSession

    async def ask():
        async with ClientSession() as session, session.post(URL, json=body(text)) as response:
            return said(await response.json())
    return asyncio.run(ask())
""",
    "boto3, or only a part of botocore": """
import itertools
turns = itertools.count()

def answer(text):
    if next(turns) % 2:
        from botocore.config import Config
    else:
        import boto3
    import urllib3
    return said(urllib3.request("POST", URL, json=body(text)).json())
""",
    "httpx2, anew each time": """
import threading
from unittest import mock
alone = threading.Lock()

def answer(text):
    with alone, mock.patch.dict(sys.modules):
        import httpx2
        return said(httpx2.post(URL, json=body(text), verify=False).json())
""",
    "httpx2, beside another watcher of imports": """
import importlib.util

class Watcher:
    is_asking = False

    def find_spec(self, name, *_):
        if name == "httpx2" and not self.is_asking:
            self.is_asking = True
            return importlib.util.find_spec(name)

sys.meta_path.insert(0, Watcher())

def answer(text):
    import httpx2
    return said(httpx2.post(URL, json=body(text), verify=False).json())
""",
    "httpx2, beside a finder of the old kind": """
class Old:
    def find_module(self, name, path=None):
        return None

if sys.version_info < (3, 12):
    sys.meta_path.insert(1, Old())

def answer(text):
    import httpx2
    return said(httpx2.post(URL, json=body(text), verify=False).json())
""",
    "httpx2, with a fork in the place of httpx": """
import httpx2, types
sys.modules["httpx"] = httpx = types.ModuleType("fork")
vars(httpx).update({name: getattr(httpx2, name) for name in httpx2.__all__ if name[0].isupper()})

def answer(text):
    return said(httpx.Client(verify=False).post(URL, json=body(text)).json())
""",
}


@pytest.fixture
def project(project):
    project.is_cold = True
    return project


@pytest.mark.parametrize("library", APPLICATIONS)
def test_a_client_that_many_samples_import_at_once_is_replayed(project, server, library):
    pytest.importorskip(library.partition(",")[0])
    project.write("app.py", HEAD + APPLICATIONS[library])
    project.suite([case(f"c{n}") for n in range(12)], model=recorded("app:answer"))

    assert project.run().suite["calls"] == {"live": 12, "replayed": 0}
    assert project.run().suite["calls"] == {"live": 0, "replayed": 12}
    assert len(server.requests) == 12


def test_no_unused_client_is_imported(project):
    clients = {"aiohttp", "boto3", "httpx", "httpx2", "urllib3"}
    project.write("app.py", HEAD + f"def answer(text): return sorted({clients} & {{*sys.modules}})")
    check = {"type": "equals", "value": "[]"}
    project.suite(case("a", **{"assert": [check]}), model=recorded("app:answer"))

    assert project.run().code == 0
