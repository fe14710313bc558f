"""The `tarslib` command: it runs notebooks, and writes their results as pages."""
