"""Decoding, budget, cache and history, around any optimizer."""
