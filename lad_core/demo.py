"""The experiments behind the Home page's buttons."""

DEMO = {
    "data": {"dataset": "solar"},
    "scenario": {"phi": {"name": "column", "column": "regime"}, "gamma": "random", "lambda": "same"},
    "experiment": {
        "protocols": ["lifelong"],
        "detectors": ["lof", "ocsvm"],
        "strategies": ["naive", "replay", "concept-memory", "mste"],
        "seeds": [0, 1, 2, 3, 4],
    },
}
TIMED_DEMO = {
    "data": {"dataset": "pump-station"},
    "scenario": {"phi": {"name": "column", "column": "regime"}, "gamma": "random", "lambda": "same"},
    "experiment": {"detectors": ["temporal"], "false_alarm_rate": 0.01},
}
