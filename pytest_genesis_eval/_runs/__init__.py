"""From cases to a run: each case in the background, the whole as an artifact."""
