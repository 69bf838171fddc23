"""From a reply to errors, scores and verdicts."""
