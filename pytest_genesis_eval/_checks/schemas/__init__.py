"""JSON Schemas, Pydantic models and tools: whatever says that an answer is valid."""
