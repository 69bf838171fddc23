"""One model call: replayed from a recording, or made within the run's limits."""
