"""How close a run comes to the model's own limit."""

import tempfile
from pathlib import Path

from harness import PYTEST, calls_made, mock_model, timed, write_suite

LIMIT_SECONDS = 8  # sixteen rounds of 64 calls, 500 ms each

with tempfile.TemporaryDirectory() as scratch, mock_model(500) as url:
    folder = write_suite(Path(scratch), url, 1000)
    seconds = timed([*PYTEST, "cases", "-n", "auto"], folder).seconds
    print(f"{seconds:.1f} s, {seconds / LIMIT_SECONDS:.2f} x the limit, {calls_made(url)} calls")
