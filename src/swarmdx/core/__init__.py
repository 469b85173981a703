"""The cohort, splits, metrics, seeds, workers and errors that every layer shares."""
