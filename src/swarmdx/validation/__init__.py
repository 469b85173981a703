"""The outer loop, intervals, stability and significance tests."""
