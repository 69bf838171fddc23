"""The ways to reach a model, and its calls: replayed from a recording, or made live."""
