"""Concepts that come back: a scenario as a stream, and Fig. 1 of Faber et al. played out on it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lad_core.data.dataset import load_dataset
from lad_core.data.spec import DataSpec
from lad_core.detectors import DETECTORS
from lad_core.errors import LadError
from lad_core.learner import Learner
from lad_core.online.sources import Stream
from lad_core.protocols.lifelong import Feed, evaluate
from lad_core.runs.costs import Meter
from lad_core.runs.sharing import Fits, SharedModels
from lad_core.scenarios.build import build_scenario
from lad_core.scenarios.scenario import FEWEST_TRAINING_ROWS, Concept, EncodedScenario, Scenario
from lad_core.scenarios.spec import parse_scenario
from lad_core.strategies import STRATEGIES
from lad_core.strategies.batch import Scores
from lad_core.strategies.models import Models

CONTENDERS = {"naive": "Conventional updating", "concept-memory": "Concept memory"}
CYCLES = 3
MOST_VISITS = 60
MOST_TRAINING_ROWS = 1_000  # in one visit
MOST_TEST_ROWS = 160
ANOMALY_SHARE = 0.03  # of a visit's test rows; a scenario's own share is far above that of a real stream
FALSE_ALARM_RATE = 0.01


def demo_scenario(name: str) -> Scenario:
    """A generated data set from the catalogue, with its true regimes as concepts."""
    spec = parse_scenario({"phi": {"name": "column", "column": "regime"}, "lambda": "same"})
    return build_scenario(load_dataset(DataSpec(dataset=name)), spec, seed=0)


@dataclass(frozen=True)
class Visit:
    """One stay of a concept. Its rows are positions in the scenario, and no test row comes twice."""

    concept: int
    train: np.ndarray
    test: np.ndarray


def plan_returns(scenario: Scenario) -> list[Visit]:
    """The scenario's own sequence if concepts recur in it; otherwise that sequence three times."""
    sequence = scenario.sequence
    sequence = (sequence * (CYCLES if len(set(sequence)) == len(sequence) else 1))[:MOST_VISITS]
    anomalous, rng = scenario.roles["anomalous"].to_numpy(), np.random.default_rng(0)
    visits = []
    for step, concept in enumerate(sequence):
        mine = slice(sequence[:step].count(concept), None, sequence.count(concept))
        train, test = scenario.positions(concept, train=True), scenario.positions(concept, train=False)
        normal = test[~anomalous[test]][mine][:MOST_TEST_ROWS]
        faults = test[anomalous[test]][mine][: max(1, round(ANOMALY_SHARE * len(normal)))]
        if len(train[mine]) < FEWEST_TRAINING_ROWS or len(normal) < 4 or not len(faults):
            raise LadError(
                f"Concept '{scenario.names[concept]}' has too few rows to come {sequence.count(concept)} "
                "times; build the scenario with fewer concepts or fewer cycles."
            )
        visits.append(Visit(concept, train[mine][:MOST_TRAINING_ROWS], rng.permutation([*normal, *faults])))
    return visits


def recurring_stream(scenario: Scenario) -> Stream:
    """Each visit's training and test rows, shuffled together, for an online detector."""
    visits, rng = plan_returns(scenario), np.random.default_rng(0)
    rows = np.concatenate([rng.permutation([*visit.train, *visit.test]) for visit in visits])
    return Stream(
        scenario.encoder.features,
        scenario.encoder.transform(scenario.values, rows),
        np.arange(len(rows)),
        anomalous=scenario.roles["anomalous"].to_numpy(np.float64)[rows],
        regimes=np.array(scenario.names, dtype=object)[scenario.roles["concept"].to_numpy()[rows]],
        notes=[
            f"{len(visits)} visits of the scenario's concepts, with its scaled features and few anomalies."
        ],
    )


@dataclass(frozen=True)
class Contest:
    """`rows` has every judged row and `visits` every visit, each once for each of the CONTENDERS."""

    names: list[str]
    signal: str  # the column that is drawn
    rows: pd.DataFrame  # strategy, visit, position, value, anomalous, alarm
    visits: pd.DataFrame  # strategy, visit, concept, returning, updates, and counts of rows and alarms

    def totals(self, strategy: str, visits: int) -> dict[str, int]:
        """Over the first `visits`."""
        shown = self.visits[(self.visits["strategy"] == strategy) & (self.visits["visit"] <= visits)]
        returns = shown[shown["returning"]]
        return {
            "updates": int(shown["updates"].sum()),
            "false_alarms_on_return": int(returns["false_alarms_on_arrival"].sum()),
            "normal_rows_on_return": int(returns["normal_rows_on_arrival"].sum()),
            **{name: int(shown[name].sum()) for name in ("false_alarms", "anomalies", "caught")},
        }


def run_contest(scenario: Scenario, detector: str) -> Contest:
    """Each visit is a step of the evaluation loop, where a strategy is told of changes but not of names.

    The first half of a visit's test rows is judged by the model from before the visit, as it takes time to
    collect training rows; the second half by the model after that step.
    """
    visits = plan_returns(scenario)
    features, anomalous = (
        scenario.encoder.transform(scenario.values),
        scenario.roles["anomalous"].to_numpy(),
    )
    steps = [
        Concept(str(i), features[v.train], features[v.test], anomalous[v.test]) for i, v in enumerate(visits)
    ]
    encoded = EncodedScenario(steps, list(range(len(steps))), [np.arange(len(step.train)) for step in steps])
    feed = Feed(encoded, "concept-incremental")
    models = Models(DETECTORS[detector], DETECTORS[detector].params(), 0, FALSE_ALARM_RATE)
    signal, values = _most_telling_column(scenario)
    rows, counts = [], []
    for name in CONTENDERS:
        meter = Meter()
        strategy = STRATEGIES[name].load()(STRATEGIES[name].params(), SharedModels(models, Fits(), meter))
        earlier: list[Scores | None] = [None]
        updates = 0
        for i, (visit, step) in enumerate(
            zip(visits, evaluate(Learner(scenario.encoder, strategy), feed), strict=True)
        ):
            place = np.arange(len(visit.test))
            arriving, normal = place < len(place) // 2, ~anomalous[visit.test]
            after, before = step.scores[i], earlier[i]
            assert after is not None  # both strategies score whatever comes, once they have learned
            alarm = np.where(arriving, before.flags if before else False, after.flags)
            judged = ~arriving | bool(before)  # there is no model before the first update
            own = {"strategy": name, "visit": i + 1}
            drawn = {"position": i + (place + 0.5) / len(place), "value": values[visit.test]}
            rows.append(pd.DataFrame(own | drawn | {"anomalous": ~normal, "alarm": alarm})[judged])
            counts.append(
                own
                | {
                    "concept": scenario.names[visit.concept],
                    "returning": any(other.concept == visit.concept for other in visits[:i]),
                    "updates": meter.updates - updates,
                    "normal_rows_on_arrival": (normal & arriving & judged).sum(),
                    "false_alarms_on_arrival": (alarm & normal & arriving).sum(),
                    "false_alarms": (alarm & normal).sum(),
                    "anomalies": (~normal & judged).sum(),
                    "caught": (alarm & ~normal).sum(),
                }
            )
            earlier, updates = step.scores, meter.updates
    return Contest(scenario.names, signal, pd.concat(rows, ignore_index=True), pd.DataFrame(counts))


def _most_telling_column(scenario: Scenario) -> tuple[str, np.ndarray]:
    """The first number column in which the concepts differ nearly as much as in any."""
    numbers = scenario.values.select_dtypes("number")
    if numbers.empty:
        numbers = pd.DataFrame(scenario.encoder.transform(scenario.values), columns=scenario.encoder.features)
    between = numbers.groupby(scenario.roles["concept"].to_numpy()).transform("mean").var() / numbers.var()
    name = (between.fillna(0) >= 0.95 * between.fillna(0).max()).idxmax()
    return str(name), numbers[name].to_numpy(np.float64, na_value=np.nan)
