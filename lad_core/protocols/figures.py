"""A backtest's figures, in an operator's terms. Every row counts as it was judged: none is adjusted."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lad_core.arrays import runs_of
from lad_core.data.lengths import SECONDS
from lad_core.metrics import cell_metrics
from lad_core.params import Params

MOST_BLOCKS = 20


class Figures(Params):
    """What is undefined, as without labels or without dates, is None."""

    rows: int
    alarm_rate: float
    episodes: int  # runs of alarms
    episodes_per_day: float | None = None
    roc_auc: float | None = None
    average_precision: float | None = None
    false_alarm_rate: float | None = None
    false_alarms: int | None = None  # normal rows that were flagged
    f1: float | None = None
    false_episodes: int | None = None  # those that touch no fault
    false_episodes_per_day: float | None = None
    events: int | None = None  # faults: runs of anomalous rows
    events_caught: int | None = None
    events_by_chance: float | None = None  # caught by the same episodes, placed at random
    median_delay: float | None = None  # rows from a caught fault's start to its first alarm
    median_delay_seconds: float | None = None
    # For the uncertainty: the time is cut into blocks, each with some of the faults.
    roc_auc_without_block: list[float] = []  # noqa: RUF012
    false_alarm_rate_by_block: list[float] = []  # noqa: RUF012


@dataclass(frozen=True)
class Judgements:
    """The judged rows in time order, series after series."""

    scores: np.ndarray
    flags: np.ndarray
    anomaly: np.ndarray  # 1, 0, or NaN without a label
    after_gap: np.ndarray  # no fault or episode reaches across such a row's start
    seconds: np.ndarray | None  # where the times are dates


def backtest_figures(judged: Judgements) -> Figures:
    flags, anomalous, normal = judged.flags, judged.anomaly == 1, judged.anomaly == 0
    episodes, days = runs_of(flags, judged.after_gap), _days_watched(judged)
    found: dict[str, object] = {
        "rows": len(flags),
        "alarm_rate": flags.mean() if len(flags) else 0.0,
        "episodes": len(episodes),
        "episodes_per_day": len(episodes) / days if days else None,
    }
    if normal.any():
        false = int(np.count_nonzero((_sums(anomalous, episodes) == 0) & (_sums(normal, episodes) > 0)))
        found |= {
            "false_alarm_rate": flags[normal].mean(),
            "false_alarms": int(flags[normal].sum()),
            "false_episodes": false,
            "false_episodes_per_day": false / days if days else None,
            "false_alarm_rate_by_block": _rates_by_block(flags[normal]),
        }
    if normal.any() or anomalous.any():
        found |= _faults(judged, runs_of(anomalous, judged.after_gap), episodes)
    if normal.any() and anomalous.any():
        labelled = normal | anomalous
        cell = cell_metrics(judged.scores[labelled], flags[labelled], anomalous[labelled])
        found |= {name: cell[name] for name in ("roc_auc", "average_precision", "f1")}
        found["roc_auc_without_block"] = _without_each_block(
            judged.scores[labelled], anomalous[labelled], judged.after_gap[labelled]
        )
    return Figures.model_validate(found)


def _days_watched(judged: Judgements) -> float:
    """Gaps do not count, and each stretch's first row counts as one usual step."""
    if judged.seconds is None:
        return 0.0
    steps = np.diff(judged.seconds)[~judged.after_gap[1:]]
    return float(steps.mean() * len(judged.seconds) / SECONDS["d"]) if len(steps) else 0.0


def _sums(values: np.ndarray, runs: np.ndarray) -> np.ndarray:
    running = np.append(0, np.cumsum(values))
    return running[runs[:, 1]] - running[runs[:, 0]]


def _faults(judged: Judgements, faults: np.ndarray, episodes: np.ndarray) -> dict[str, object]:
    starts = faults[_sums(judged.flags, faults) > 0, 0]
    alarms = np.flatnonzero(judged.flags)
    first_alarms = alarms[np.searchsorted(alarms, starts)]
    found: dict[str, object] = {
        "events": len(faults),
        "events_caught": len(starts),
        "events_by_chance": _caught_by_chance(
            np.diff(faults)[:, 0], np.diff(episodes)[:, 0], len(judged.flags)
        ),
    }
    if len(starts):
        found["median_delay"] = np.median(first_alarms - starts)
        if judged.seconds is not None:
            found["median_delay_seconds"] = np.median(judged.seconds[first_alarms] - judged.seconds[starts])
    return found


def _caught_by_chance(fault_lengths: np.ndarray, episode_lengths: np.ndarray, rows: int) -> float:
    """An episode of e rows that starts anywhere touches a fault of f rows from e + f − 1 of the rows."""
    faults, fault_counts = np.unique(fault_lengths, return_counts=True)
    episodes, episode_counts = np.unique(episode_lengths, return_counts=True)
    misses = np.clip(1 - (faults[:, None] + episodes - 1) / rows, 0, 1)
    return float(fault_counts @ (1 - (misses**episode_counts).prod(axis=1)))


def _rates_by_block(flags: np.ndarray) -> list[float]:
    return [float(block.mean()) for block in np.array_split(flags, min(MOST_BLOCKS, len(flags)))]


def _without_each_block(scores: np.ndarray, anomalous: np.ndarray, after_gap: np.ndarray) -> list[float]:
    """The ROC-AUC with each block left out in turn. Blocks are cut midway between faults."""
    faults = runs_of(anomalous, after_gap)
    groups = np.array_split(faults, min(MOST_BLOCKS, len(faults)))
    cuts = [(before[-1, 1] + after[0, 0]) // 2 for before, after in pairwise(groups)]
    blocks = np.searchsorted(cuts, np.arange(len(scores)), side="right")
    ranks = np.unique(scores, return_inverse=True)[1]
    values = []
    for block in range(len(groups)):
        faulty, normal = (
            np.bincount(ranks[kind & (blocks != block)], minlength=ranks.max() + 1)
            for kind in (anomalous, ~anomalous)
        )
        if not (faulty.any() and normal.any()):
            return []
        values.append(float(faulty @ (np.cumsum(normal) - normal / 2) / (faulty.sum() * normal.sum())))
    return values
