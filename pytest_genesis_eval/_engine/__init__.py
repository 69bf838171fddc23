"""The one loop that turns a case into a record."""
