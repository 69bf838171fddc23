"""What users write and what we store, as types. No behaviour lives here."""
