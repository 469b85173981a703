"""Small diagnostic models by swarm search, with a truthful estimate of how they will do."""

__version__ = "0.1.0"
