"""One catalogue: a name gives an estimator, its tuning space and its export."""
