"""Input past these limits is refused. They are listed in docs/data.md."""

MAX_FILE_BYTES = 4 * 2**30
MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CATEGORIES = 10_000
MAX_CONCEPTS = 200
MAX_STEPS = 2_000
MAX_SEEDS = 100
