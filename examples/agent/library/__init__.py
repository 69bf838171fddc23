"""A library's front desk, as an agent on the `openai` package."""
