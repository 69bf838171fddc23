"""This package builds the pages, which the dashboard and the one-file report share."""
