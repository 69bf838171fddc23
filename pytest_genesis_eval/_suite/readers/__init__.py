"""From a case file's text to raw cases, a module for each format."""
