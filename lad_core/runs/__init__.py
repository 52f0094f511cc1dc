"""Runs: planned from a spec, computed by workers, and kept as folders."""
