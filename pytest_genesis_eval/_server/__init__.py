"""`genesis-eval serve` runs this API and dashboard, whose routes only translate and delegate."""

from .._util.errors import require_extra

require_extra("server", "fastapi", "uvicorn")
