"""From files to a `Dataset`: `table` reads, `dataset` gives columns their roles, `catalogue` offers data."""
