"""Python runs this first in each process that a test starts.

Such a process lives for about a second, and would spend a third of that on looking for cycles
among its modules. `gc.collect()` still works.
"""

import atexit
import gc
import os

gc.set_threshold(500_000)
atexit.register(gc.freeze)

if "WARM_PYTHON" in os.environ:
    import warm_client

    warm_client.hand_over(os.environ["WARM_PYTHON"])
