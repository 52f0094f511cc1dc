"""Which columns made a backtest's learner score a row as it did."""

from bisect import bisect_right
from itertools import islice

import numpy as np
import pandas as pd

from lad_core.causes import shares_of_columns
from lad_core.parallel import using_threads
from lad_core.protocols.backtest import Walk
from lad_core.runs.rebuilt import Rebuilt

EARLIER_ROWS = 4000
WARM_UP_ROWS = 500  # ahead of those, for their context


def explain_row(rebuilt: Rebuilt, position: int, flagged: np.ndarray) -> pd.DataFrame:
    """Each `column`'s `share` of the score, with its `value` and its `usual` one; the largest share first.

    The row is set against the most similar earlier row that is not among the `flagged` positions, under the
    learner of that time.
    """
    walk = next(walk for walk in rebuilt.job.walks if position < walk.schedule.judged[-1])
    number = bisect_right(walk.schedule.judged, position) - 1
    with using_threads(1):
        learner = rebuilt.in_time(walk, number)
        earlier = _earlier_rows(walk, number)
        candidates = learner.encode(
            walk.series.values.iloc[earlier], np.append(True, walk.after_gap(earlier)[1:])
        ).rows
        [period] = islice(walk.periods(), number, number + 1)
        row = learner.encode(period.rows, period.after_gap).rows[position - earlier.stop]

        places = np.arange(earlier.start, earlier.stop)
        unfit = np.isin(places, flagged) | (places < earlier.stop - EARLIER_ROWS)
        if earlier.start < walk.schedule.judged[0]:  # the history's labels are the learner's to know
            in_history = places < walk.schedule.judged[0]
            unfit |= in_history & (walk.series.roles["anomaly"].to_numpy()[earlier] == 1)
        nearest = int(np.lexsort((np.abs(candidates - row).sum(axis=1), unfit))[0])

        def score(rows: np.ndarray) -> np.ndarray:
            scores = learner.score(learner.in_time(rows))
            return scores.values if scores else np.zeros(len(rows))

        shares = shares_of_columns(score, learner.encoder, row, candidates[nearest])
    values = walk.series.values
    table = pd.DataFrame(
        {
            "column": list(values),
            "share": shares,
            "value": values.iloc[position].to_numpy(),
            "usual": values.iloc[places[nearest]].to_numpy(),
        }
    )
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)


def _earlier_rows(walk: Walk, period: int) -> slice:
    stop = walk.schedule.judged[period]
    return slice(max(walk.schedule.history[0], stop - EARLIER_ROWS - WARM_UP_ROWS), stop)
