"""The experiment behind the Home page's button."""

DEMO = {
    "data": {"dataset": "solar"},
    "scenario": {"phi": {"name": "column", "column": "regime"}, "gamma": "random", "lambda": "same"},
    "experiment": {
        "detectors": ["lof", "ocsvm"],
        "strategies": ["naive", "replay", "concept-memory", "mste"],
        "seeds": [0, 1, 2, 3, 4],
    },
}
