"""One module for each name in the catalogue, each with its `LEARNER`."""
