"""One Python function for each command: a run together with its report."""
