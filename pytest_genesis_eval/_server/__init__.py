"""`genesis-eval serve`: the API and the dashboard. Routes translate, and delegate."""

from .._base.extras import require_extra

require_extra("server", "fastapi", "uvicorn")
