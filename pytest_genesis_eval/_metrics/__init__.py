"""From records to rates, breakdowns and advice."""
