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
OF_PRECISION = ("average_precision", "f1")
_SHARES = {"alarms": "Normal rows flagged", "caught": "Anomalies caught", "precision": "Precision"}


@dataclass(frozen=True)
class Cell:
    scenario: Scenario
    concept: int
    now: Scores
    then: Scores  # just after the concept is first learned, which may be later than `now`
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

    def curve(self, metric: str, then: str) -> Chart:
        """The one that `metric` sums up, with a dot at the threshold in use. `then` names the other line."""
        moments = {"This cell": self.now} | ({} if self.then is self.now else {then: self.then})
        lines, dots = [], []
        for when, scores in reversed(moments.items()):
            alarms, hits = roc_curve(scores.values, self.anomalous)
            kept = np.unique(np.linspace(0, len(hits) - 1, 300).astype(int))
            lines.append(self._shares(alarms[kept], hits[kept]).assign(when=when))
            flagged = [np.array([np.sum(scores.flags & (self.anomalous == kind))]) for kind in (False, True)]
            dots.append(self._shares(*flagged).assign(when=when))
        x, y = ("caught", "precision") if metric in OF_PRECISION else ("alarms", "caught")
        colours = alt.Scale(domain=list(moments), range=[STRATEGY_COLOURS["naive"], MUTED])
        base = alt.Chart().encode(
            x=alt.X(f"{x}:Q", title=_SHARES[x]).axis(format="%", tickCount=5).scale(domain=[0, 1]),
            y=alt.Y(f"{y}:Q", title=_SHARES[y]).axis(format="%").scale(domain=[0, 1]),
            color=alt.Color("when:N", scale=colours, legend=alt.Legend(title=None, orient="top")),
        )
        line = base.mark_line(strokeWidth=2.5).encode(order="flagged:Q").properties(data=pd.concat(lines))
        dot = base.mark_circle(size=110, opacity=1).properties(data=pd.concat(dots))
        return (line + dot).properties(height=300)

    def _shares(self, alarms: np.ndarray, hits: np.ndarray) -> pd.DataFrame:
        """From counts of flagged normal rows and anomalies."""
        flagged = alarms + hits
        shares = {"alarms": alarms / np.sum(~self.anomalous), "caught": hits / np.sum(self.anomalous)}
        precision = np.where(flagged > 0, hits / np.maximum(flagged, 1), 1)
        return pd.DataFrame(shares | {"precision": precision, "flagged": flagged})
