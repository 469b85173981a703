"""Positions in, positions out; optimizers know nothing of data."""
