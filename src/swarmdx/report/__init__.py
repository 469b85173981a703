"""Results to figures to HTML. Computes no statistic."""
