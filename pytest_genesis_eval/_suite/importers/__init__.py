"""Other tools' suites, turned into ours."""
