"""Measurements that stand in docs/. Run `python -m benchmarks [NAME ...]`."""
