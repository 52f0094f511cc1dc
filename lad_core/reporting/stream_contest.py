"""Fig. 1 of Faber et al. as a chart: the same readings in two lanes, one for each way of updating."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from lad_core.online.recurring import CONTENDERS, Contest
from lad_core.phrases import count
from lad_core.reporting.stream_layers import MOST_NAMED_BANDS, layer, stacked, y_axis
from lad_core.reporting.style import ANOMALY, CONCEPT_COLOURS, MUTED, NORMAL, STRATEGY_COLOURS, concept_scale

HEIGHT = 108
SUBTITLES = {"naive": "one model, which forgets", "concept-memory": "a model for each situation"}
OUTCOMES = {  # colour, shape and size
    "Normal reading": (MUTED, "circle", 10),
    "False alarm": (ANOMALY, "circle", 22),
    "Fault caught": (NORMAL, "triangle-up", 85),
    "Fault missed": (CONCEPT_COLOURS[1], "triangle-down", 70),
}


def contest_chart(contest: Contest, visits: int) -> alt.VConcatChart:
    """Drawn for the first `visits`."""
    stays = contest.visits.assign(start=contest.visits["visit"] - 1, middle=contest.visits["visit"] - 0.5)
    rows = contest.rows[contest.rows["visit"] <= visits].dropna(subset="value")
    outcome = (2 * rows["anomalous"] + (rows["alarm"] ^ rows["anomalous"])).to_numpy()
    rows = rows.assign(outcome=np.array(list(OUTCOMES))[outcome]).iloc[outcome.argsort()]
    data = {"stays": stays.drop_duplicates("visit")[["start", "visit", "middle", "concept"]]}
    for strategy in CONTENDERS:
        totals = contest.totals(strategy, visits)
        updates, alarms = totals["updates"], totals["false_alarms_on_return"]
        score = f"{count(updates, 'model update')} · {count(alarms, 'false alarm')} on return"
        data[f"{strategy}-rows"] = rows[rows["strategy"] == strategy][["position", "value", "outcome"]]
        data[f"{strategy}-stays"] = stays[(stays["strategy"] == strategy) & (stays["visit"] <= visits)]
        data[f"{strategy}-score"] = pd.DataFrame({"text": [score]})
    return stacked(
        [_lane(contest, strategy, len(data["stays"])) for strategy in CONTENDERS], data, spacing=24
    )


def _lane(contest: Contest, strategy: str, stays: int) -> Any:
    def x(field: str) -> alt.X:
        return alt.X(f"{field}:Q", scale=alt.Scale(domain=[0, stays], nice=False), axis=None)

    def styled(channel: Any, part: int) -> Any:
        scale = alt.Scale(domain=list(OUTCOMES), range=[style[part] for style in OUTCOMES.values()])
        legend = alt.Legend(title=None, orient="bottom", offset=8, labelFontSize=12, columnPadding=18)
        return channel("outcome:O", scale=scale, legend=legend)

    colour, roomy = STRATEGY_COLOURS[strategy], stays <= MOST_NAMED_BANDS
    room = alt.ExprRef(f"width / {stays} - 8")
    fill = alt.Fill("concept:N", scale=concept_scale(contest.names), legend=None)
    band = layer("stays").encode(x("start"), x2="visit", fill=fill, tooltip="concept:N")
    tooltip: list[Any] = ["concept:N", "updates:Q", alt.Tooltip("false_alarms:Q", title="false alarms")]
    played = layer(f"{strategy}-stays").encode(x("middle"), tooltip=tooltip)
    update, reuse = (
        played.transform_filter("datum.updates > 0"),
        played.transform_filter("datum.updates == 0"),
    )
    heading = layer(f"{strategy}-score").encode(y=alt.value(-34))
    bold: dict[str, Any] = {"color": colour, "fontSize": 15, "fontWeight": 700}
    beside_the_score = alt.ExprRef("max(width - 340, 1)")
    under = alt.value(HEIGHT + 12)
    layers = [
        heading.mark_text(
            text=f"{CONTENDERS[strategy]}: {SUBTITLES[strategy]}",
            align="left",
            limit=beside_the_score,
            **bold,
        ).encode(x=alt.value(0)),
        heading.mark_text(align="right", **bold).encode(x=alt.value("width"), text="text:N"),
        band.mark_rect(opacity=0.12),
        band.mark_rect().encode(y=alt.value(-3), y2=alt.value(0)),
        layer("stays")
        .mark_text(color=MUTED, fontSize=11, limit=room, opacity=float(roomy))
        .encode(x("middle"), y=alt.value(-12), text="concept:N"),
        update.mark_rule(color=colour, strokeDash=[3, 3], strokeWidth=1.5),
        layer(f"{strategy}-rows")
        .mark_point(filled=True, opacity=0.85)
        .encode(
            x("position"),
            y_axis("value", contest.signal, contest.rows["value"].to_numpy()),
            *(styled(channel, part) for part, channel in enumerate((alt.Color, alt.Shape, alt.Size))),
        ),
        update.mark_text(text="retrain" if roomy else "▲", color=colour, fontSize=12, fontWeight=700).encode(
            y=under
        ),
        reuse.mark_text(text="known" if roomy else "", color=MUTED, fontSize=12).encode(y=under),
    ]
    return alt.layer(*layers).properties(height=HEIGHT)
