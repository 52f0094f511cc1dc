"""Files or standard input to a typed `Table`. Nothing here knows of anomalies."""
