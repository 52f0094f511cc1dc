"""Why one cell of R has its value."""

from dataclasses import dataclass

import altair as alt
import numpy as np
import pandas as pd

from lad_core.errors import LadError
from lad_core.metrics import roc_curve
from lad_core.reporting.images import Chart
from lad_core.reporting.style import ANOMALY, MUTED, NORMAL, STRATEGY_COLOURS
from lad_core.runs.rebuilt import Rebuilt
from lad_core.scenarios.scenario import Scenario
from lad_core.strategies.batch import Scores

BINS = 40


@dataclass(frozen=True)
class Cell:
    scenario: Scenario
    concept: int
    now: Scores
    then: Scores  # when the concept had just been learned
    caveat: str | None

    @classmethod
    def explain(cls, rebuilt: Rebuilt, step: int, concept: int) -> "Cell":
        learned = rebuilt.scenario.sequence.index(concept)
        now = rebuilt.test_scores(step, concept)
        then = now if learned == step else rebuilt.test_scores(learned, concept)
        if now is None or then is None:
            raise LadError(
                "This strategy has no answer for a concept that it has not learned; choose another cell."
            )
        return cls(rebuilt.scenario, concept, now, then, rebuilt.caveat)

    @property
    def positions(self) -> np.ndarray:
        return self.scenario.positions(self.concept, train=False)

    @property
    def anomalous(self) -> np.ndarray:
        return self.scenario.roles["anomalous"].to_numpy()[self.positions]

    def worst_rows(self, anomalies: bool, count: int = 10) -> pd.DataFrame:
        """The normal rows that scored highest or the anomalies that scored lowest, as the source has them."""
        order = np.argsort(self.now.values if anomalies else -self.now.values, kind="stable")
        worst = order[self.anomalous[order] == anomalies][:count]
        roles, values = (
            table.iloc[self.positions[worst]] for table in (self.scenario.roles, self.scenario.values)
        )
        front = {
            "Source file": roles["file"],
            "Source row": roles["row"],
            "Anomaly score": self.now.values[worst],
        }
        table = pd.DataFrame(front | {"Flagged": self.now.flags[worst]})
        return table.loc[:, (table != "").any()].join(
            values.rename(columns={name: f"{name} (feature)" for name in table})
        )

    def histogram(self, scores: Scores) -> Chart:
        threshold = float(np.median(scores.thresholds))
        # Scores have long tails. This stretch is linear near the threshold and logarithmic far from it.
        unit = float(np.quantile(np.abs(scores.values - threshold), 0.25)) or 1.0
        stretched = np.arcsinh((scores.values - threshold) / unit)
        low, high = np.quantile(stretched, [0.005, 0.995])
        edges = np.linspace(min(low, -0.1), max(high, 0.1), BINS + 1)
        parts = []
        for kind, chosen in (("Normal rows", ~self.anomalous), ("Anomalies", self.anomalous)):
            counts = np.histogram(stretched[chosen].clip(edges[0], edges[-1]), edges)[0]
            parts.append(
                pd.DataFrame(
                    {"start": edges[:-1], "end": edges[1:], "share": counts / counts.sum(), "kind": kind}
                )
            )
        ticks = alt.Axis(
            labelExpr=f"format({threshold} + {unit} * (exp(datum.value) - exp(-datum.value)) / 2, '.3~g')",
            tickCount=5,
            grid=False,
        )
        colours = alt.Scale(domain=["Normal rows", "Anomalies"], range=[NORMAL, ANOMALY])
        bars = (
            alt.Chart(pd.concat(parts))
            .mark_rect(opacity=0.65)
            .encode(
                x=alt.X("start:Q", title="Anomaly score", axis=ticks, scale=alt.Scale(nice=False)),
                x2="end:Q",
                y=alt.Y("share:Q", title="Share of rows", axis=alt.Axis(format="%")),
                y2=alt.datum(0),
                color=alt.Color("kind:N", scale=colours, legend=alt.Legend(title=None, orient="top")),
            )
        )
        line = alt.Chart(pd.DataFrame({"start": [0]})).mark_rule(
            color=MUTED, strokeDash=[5, 3], strokeWidth=2
        )
        return (bars + line.encode(x="start:Q")).properties(height=300)

    def roc_chart(self) -> Chart:
        curves = []
        for name, scores in (("Just learned", self.then), ("This cell", self.now)):
            alarms, hits = roc_curve(scores.values, self.anomalous)
            kept = np.unique(np.linspace(0, len(hits) - 1, 300).astype(int))
            curve = {
                "alarms": alarms[kept] / alarms[-1],
                "hits": hits[kept] / hits[-1],
                "place": kept,
                "when": name,
            }
            curves.append(pd.DataFrame(curve))
        colours = alt.Scale(domain=["This cell", "Just learned"], range=[STRATEGY_COLOURS["naive"], MUTED])
        return (
            alt.Chart(pd.concat(curves), height=300)
            .mark_line(strokeWidth=2.5)
            .encode(
                x=alt.X("alarms:Q", title="Normal rows flagged", axis=alt.Axis(format="%")),
                y=alt.Y("hits:Q", title="Anomalies caught", axis=alt.Axis(format="%")),
                color=alt.Color("when:N", scale=colours, legend=alt.Legend(title=None, orient="top")),
                order="place:Q",
            )
        )
