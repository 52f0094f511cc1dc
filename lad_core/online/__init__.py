"""Detectors that judge a stream one row at a time, and what runs them. See docs/streams.md."""
