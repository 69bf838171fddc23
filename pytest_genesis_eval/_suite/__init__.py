"""From a folder of files to cases that are ready to run."""
