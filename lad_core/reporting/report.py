"""A run as one HTML file that needs no network and prints well."""

import base64
from datetime import UTC, datetime
from typing import Any

import pandas as pd
import tomli_w
from jinja2 import Environment, PackageLoader

from lad_core.errors import LadError
from lad_core.names import GLOSSARY, detector_title, learner_title, strategy_title
from lad_core.reporting import heatmaps, result_charts, scenario_charts, tables
from lad_core.reporting.images import Chart, chart_image, chart_spec
from lad_core.runs.results import Results
from lad_core.runs.verdict import judge
from lad_core.runs.verdict.ranking import LEVEL
from lad_core.scenarios.insight import Insight
from lad_core.strategies import SETTINGS

MOST_VECTOR_MARKS = 1500  # beyond this a bitmap is far smaller


def html_report(results: Results) -> str:
    if not results.tasks:
        raise LadError("This run has no finished result to report; resume it first.")
    verdict, manifest, experiment = judge(results), results.run.manifest, results.run.experiment
    detector = verdict.pick[0] if verdict.pick else results.detectors[0]
    insight = Insight.of(results.run.scenario(results.tasks[0]))
    quality, costs = tables.quality_and_costs(tables.leaderboard(results).dropna(axis=1, how="all"))
    first_seeds = {(task.detector, task.strategy): task.seed for task in reversed(results.tasks)}
    comparisons = verdict.comparisons
    if comparisons is not None:
        comparisons = comparisons.iloc[1:].set_axis(
            ["Mean", "Behind the leader", "At least", "At most", "Standing"], axis=1
        )
        comparisons.insert(0, "Candidate", [learner_title(*pair) for pair in comparisons.index])

    templates = Environment(loader=PackageLoader("lad_core.reporting", "."), autoescape=True)
    templates.filters["cell"] = _cell
    return templates.get_template("report.html").render(
        manifest=manifest,
        date=f"{datetime.fromtimestamp(manifest.created, UTC):%d %B %Y}",
        results=results,
        scenario=results.outline(),
        verdict=verdict,
        detector=detector_title(detector),
        setting=SETTINGS[experiment.setting],
        experiment=experiment,
        level=LEVEL,
        quality=quality,
        costs=costs,
        comparisons=comparisons,
        paper=tables.paper_layout([results]) if manifest.table1 else None,
        paper_source=tables.PAPER,
        picture=_picture(result_charts.strategy_curves(results, detector), 640),
        concept_map=_picture(scenario_charts.concept_map(insight).properties(height=340), 600),
        map_reading=scenario_charts.HOW_TO_READ_MAP,
        sizes=_picture(
            scenario_charts.size_chart(insight).properties(height=14 * len(insight.scenario.names) + 40), 600
        ),
        summaries=[
            _picture(result_charts.summary_bars(results, s).properties(height=180), 640)
            for s in ("lifelong", "bwt", "fwt")
        ],
        cost_chart=_picture(result_charts.cost_chart(results), 560),
        heatmaps=[
            (
                f"{detector_title(d)} · {strategy_title(s)} · seed {seed}",
                _picture(heatmaps.run_heatmap(results, d, s, seed).properties(height=230), 250),
            )
            for (d, s), seed in reversed(first_seeds.items())
        ],
        heatmap_reading=heatmaps.HOW_TO_READ,
        glossary=GLOSSARY,
        spec=tomli_w.dumps(manifest.spec),
    )


def _picture(chart: Chart, width: int) -> str:
    """As an image, not inline SVG: nothing in an image can run."""
    spec: dict[str, Any] = chart_spec(chart) | {"width": width}
    marks = sum(map(len, spec.get("datasets", {}).values()))
    kind, media = ("svg", "svg+xml") if marks <= MOST_VECTOR_MARKS else ("png", "png")
    return f"data:image/{media};base64,{base64.b64encode(chart_image(spec, kind)).decode()}"


def _cell(value: Any, column: str) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, float):
        return f"{value:z.0%}" if column in ("False alarms", "Gap closed") else f"{value:z.3f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
