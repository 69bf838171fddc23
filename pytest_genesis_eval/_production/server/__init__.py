"""`genesis-eval serve`: the API and the dashboard. Routes translate, and delegate."""

from ..._util.extras import require_extra

require_extra("server", "fastapi", "uvicorn")
