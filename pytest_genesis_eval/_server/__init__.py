"""`genesis-eval serve` runs the public API and the dashboard's routes, behind one guard."""

from .._util.errors import require_extra

require_extra("server", "fastapi", "uvicorn")
