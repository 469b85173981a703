"""The saved model and prediction from it, on NumPy alone."""
