"""A scenario laid out as one series, in which its concepts come and go and return."""

import numpy as np
import pandas as pd

from lad_core.data.roles import Use
from lad_core.data.series import Series
from lad_core.errors import LadError
from lad_core.scenarios.scenario import Scenario
from lad_core.scenarios.sequence import plan_visits
from lad_core.scenarios.spec import ScenarioSpec

CYCLES = 3  # of a sequence in which no concept returns
MOST_VISITS = 60
VISIT_ROWS = (20, 1_000)  # the fewest and the most
PERIODS_IN_VISIT = 10
ANOMALY_SHARE = 0.005  # a scenario's own share is far above that of a real series


def lay_out(scenario: Scenario, use: Use = "experiment") -> Series:
    """Each visit has normal rows and a few anomalies of its concept, shuffled. No row comes twice."""
    if use == "events":
        raise LadError("A scenario's rows are not events; choose a detector of rows.")
    visits = _visits(scenario)
    rows = np.concatenate(visits)
    roles, numbers = scenario.roles.iloc[rows].reset_index(drop=True), np.arange(1, len(rows) + 1)
    about = roles[["file", "row"]].assign(
        input_row=numbers,
        series=pd.Categorical([""] * len(rows)),
        time=numbers.astype(float),
        anomaly=roles["anomalous"].astype(float),
        regime=pd.Categorical(np.array(scenario.names, object)[roles["concept"]]),
    )
    values, encoder = scenario.values.iloc[rows].reset_index(drop=True), scenario.encoder
    if use == "stream":  # its detectors take numbers only
        values = pd.DataFrame(encoder.original(encoder.transform(values)), columns=encoder.features)
    note = f"The scenario is laid out as {len(visits)} visits of its concepts, with few anomalies."
    return Series(values, about, "rows", None, [note], scenario.generated, use=use)


def first_round(scenario: Scenario) -> dict[str, int]:
    """A spec's `[backtest]` whose history ends where a concept first returns."""
    visits = _visits(scenario)
    concepts = [scenario.roles["concept"].iloc[visit[0]] for visit in visits]
    new = next((n for n, concept in enumerate(concepts) if concept in concepts[:n]), len(visits) - 1)
    usual = int(np.median(list(map(len, visits))))
    return {"history": sum(map(len, visits[:new])), "period": max(usual // PERIODS_IN_VISIT, VISIT_ROWS[0])}


def _visits(scenario: Scenario) -> list[np.ndarray]:
    """Each visit's positions in the scenario."""
    cycles = CYCLES if len(set(scenario.sequence)) == len(scenario.sequence) else 1
    wanted, rng = (scenario.sequence * cycles)[:MOST_VISITS], np.random.default_rng(0)
    shown = sorted(set(wanted))
    concept, anomalous = (scenario.roles[name].to_numpy() for name in ("concept", "anomalous"))
    normal, odd = (
        [rng.permutation(np.flatnonzero((concept == each) & kind)) for each in shown]
        for kind in (~anomalous, anomalous)
    )
    spec = ScenarioSpec(sequence=[shown.index(each) for each in wanted])
    sequence, shares = plan_visits(spec, list(map(len, normal)), fewest=0)
    _, odd_shares = plan_visits(spec, list(map(len, odd)), fewest=0)
    visits = []
    for each, share, odd_share in zip(sequence, shares, odd_shares, strict=True):
        if len(share) < VISIT_ROWS[0]:
            raise LadError(
                f"Concept '{scenario.names[shown[each]]}' has too few rows to come {sequence.count(each)} "
                "times; build the scenario with fewer concepts or fewer cycles."
            )
        rows = normal[each][share[: VISIT_ROWS[1]]]
        faults = odd[each][odd_share[: max(1, round(ANOMALY_SHARE * len(rows)))]]
        visits.append(rng.permutation(np.concatenate([rows, faults])))
    return visits
