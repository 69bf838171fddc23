"""The store keeps production records and imported runs, in SQLite or PostgreSQL.

It needs the `server` extra.
"""

from ..._util.errors import require_extra

require_extra("server", "sqlalchemy", "alembic")
