"""The placebo: normal rows that stand in for the anomalies, dealt out by the same γ and λ.

Stand-ins are drawn from the normal test rows, so none is ever learned and nothing is fitted again.
"""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from lad_core.params import Params
from lad_core.registry import Choice
from lad_core.scenarios import LAMBDAS
from lad_core.scenarios.concepts import Pairing, centres, group_anomalies
from lad_core.scenarios.grouping import Rows
from lad_core.scenarios.scenario import STAND_IN
from lad_core.scenarios.spec import ScenarioSpec

DEALS = 8  # their spread is the luck of which rows are labelled, which seeds do not measure
MOST_DEALT = 3000  # rows that γ divides in one deal
MOST_STAND_INS, MOST_COMPANY = 80, 400  # rows of one concept in one deal


def with_stand_ins(
    roles: pd.DataFrame,
    used: np.ndarray,
    order: list[int],
    pairing: Pairing,
    spec: ScenarioSpec,
    seed: int,
) -> pd.DataFrame:
    """`roles` with a column for each deal: the position of the row that is scored in each row's place.

    That is the row itself for a normal one, and -1 for one that the deal does without. `used` has each row's
    position in the data set, and `order` each concept's among the pairs.
    """
    concept, anomalous = roles["concept"].to_numpy(), roles["anomalous"].to_numpy()
    tests = [np.flatnonzero(~roles["train"] & (concept == place)) for place in np.argsort(order)]
    normals = [test[~anomalous[test]] for test in tests]
    pool = np.concatenate(normals)
    # A label falls on a concept as often as it has rows in the data, whatever the cap has left of them.
    weights = np.concatenate(
        [
            np.full(len(rows), len(pair.normal) / len(rows))
            for rows, pair in zip(normals, pairing.pairs, strict=True)
        ]
    )
    columns = {}
    for deal in range(DEALS):
        rng = np.random.default_rng([seed, 4, deal])
        drawn = rng.choice(pool, min(pairing.dataset.anomalous.sum(), MOST_DEALT), p=weights / weights.sum())
        if "follows-phi" in LAMBDAS[pairing.lambda_.name].traits:
            hands = normals
        else:
            rows = Rows(pairing.dataset, used[drawn], pairing.points.of(used[drawn]))
            place_of = pd.Series(pool, used[pool])
            hands = [place_of[hand].to_numpy() for hand in _deal(rows, pairing, spec, rng)]
        column = np.full(len(roles), -1, np.int32)
        for test, normal, hand in zip(tests, normals, hands, strict=True):
            anomalies = test[anomalous[test]]
            replaced = rng.permutation(anomalies)[:MOST_STAND_INS]
            wanted = int(np.clip(len(normal) * len(replaced) // len(anomalies), 1, MOST_COMPANY))
            company = rng.permutation(normal)[:wanted]
            column[company], column[replaced] = company, np.resize(rng.permutation(hand), len(replaced))
        columns[f"{STAND_IN}{deal}"] = column
    return roles.assign(**columns)


def _deal(rows: Rows, pairing: Pairing, spec: ScenarioSpec, rng: np.random.Generator) -> list[np.ndarray]:
    """Each pair's share of the rows, as positions in the data set."""
    pairs, points, seed = pairing.pairs, pairing.points, int(rng.integers(2**31))
    column = spec.gamma.params.get("column")
    if column and rows.column(column).isna().any():  # as a kind of fault is, in a normal row
        spec = spec.model_copy(update={"gamma": Choice(name="random")})
    with threadpool_limits(1):
        groups = group_anomalies(rows, len(pairs), spec, seed, [])
    if pairing.lambda_.name == "random":
        # The lot that the anomalies drew holds for the groups most like theirs, so that its luck cancels out.
        real = centres(points, [pair.anomalies for pair in pairs])
        chosen = LAMBDAS["matching"].load()(real, centres(points, groups), Params(), seed)
    else:
        normal = centres(points, [pair.normal for pair in pairs])
        pairer, params = LAMBDAS[pairing.lambda_.name].load(), pairing.lambda_.parsed(LAMBDAS)
        chosen = pairer(normal, centres(points, groups), params, seed)
    return [groups[group] for group in chosen]
