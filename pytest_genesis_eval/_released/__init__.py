"""What only opens data that an earlier release stored. It is frozen, and loads only when needed."""
