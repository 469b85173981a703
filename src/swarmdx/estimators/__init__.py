"""The public scikit-learn classes, and transformers that search."""
