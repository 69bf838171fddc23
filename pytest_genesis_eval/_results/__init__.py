"""Makes what a run leaves behind: the artifact, the summary and the pages."""
