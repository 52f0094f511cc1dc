"""What the paper preset changes: scenario keys, and the parameters of components by name."""

from typing import Any

from lad_core import limits

PAPER_SCENARIO = {
    "sampling": "nearest",
    "scaling": "paper",
    "anomaly_share": "paper",
    "repeats": "split",
    "split": "random",
}
PAPER_PARAMS: dict[str, dict[str, Any]] = {
    "kmeans": {"starts": 10, "sample": limits.MAX_ROWS},
    "copod": {"frozen": False},
    "ocsvm": {"gamma": "auto", "nu": 0.5},
    "naive": {"keep_weights": False},
}
