"""LAD Lab: lifelong anomaly detection."""
