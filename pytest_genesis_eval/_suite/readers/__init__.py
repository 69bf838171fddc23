"""Turns a case file's text into raw cases, with a module for each format."""
