"""Live requests: answered by the engine, kept in the store, and reviewed by people."""
