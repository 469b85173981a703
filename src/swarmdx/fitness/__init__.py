"""A candidate's cross-validated score: compiled kernels, and the generic path."""
