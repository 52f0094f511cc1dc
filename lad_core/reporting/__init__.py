"""From results to tables, charts, a verdict and a report."""
