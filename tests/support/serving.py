"""`genesis-eval serve`, as a process of its own."""

import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2


@contextmanager
def serving(project, *options):
    """A client for the server, which also has the `process`."""
    command = str(Path(sys.executable).with_name("genesis-eval"))
    process = project.start(command, "serve", "cases", "--port", "0", *options)
    try:
        first = process.stdout.readline()
        assert first.startswith("Serving"), first + process.stdout.read()
        with httpx2.Client(base_url=first.split()[-1], timeout=60) as client:
            client.process = process
            yield client
    finally:
        process.kill()
        out = process.communicate()[0]
    assert not out, out
