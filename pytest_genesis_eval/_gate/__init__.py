"""The gate decides what blocks a merge: single cases first, then the suite as a whole."""
