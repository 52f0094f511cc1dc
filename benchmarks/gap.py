"""How much of the gap from Naive to MSTE each strategy closes, and at what cost."""

import tempfile
import time
from itertools import product

import pandas as pd
from common import data_table, parser, show

import lad_core
from lad_core.runs.job import Job
from lad_core.runs.plan import plan
from lad_core.scenarios import VARIANTS
from lad_core.scenarios.maker import Maker
from lad_core.spec import Spec

CONCEPTS = {"nsl-kdd": 10, "unsw-nb15": 10, "shuttle": 5, "satellite": 5, "magic.gamma": 5, "annthyroid": 5}
ROW_BY_ROW = {"name": "concept-memory", "context": 0}
CLASSICAL = {
    "concept-incremental": ["naive", "mste", "concept-memory", ROW_BY_ROW, "replay", "cumulative"],
    "concept-agnostic": ["naive", "concept-memory", "replay"],
}
NEURAL = {
    "concept-incremental": [
        *("naive", "mste", "concept-memory", "replay", "generative-replay", "ewc", "lwf", "agem", "der++")
    ]
}


def measure(options):
    detectors, strategies = (["vae"], NEURAL) if options.neural else (options.detectors, CLASSICAL)
    for name, (variant, (gamma, pairing)), setting in product(options.sets, VARIANTS.items(), strategies):
        chosen = [strategy for strategy in strategies[setting] if strategy not in options.skip]
        spec = {
            "data": data_table(options.data, name),
            "scenario": {"concepts": CONCEPTS.get(name, 5), "gamma": gamma, "lambda": pairing},
            "experiment": {
                "detectors": detectors,
                "strategies": chosen,
                "setting": setting,
                "seeds": options.seeds,
            },
        }
        with tempfile.TemporaryDirectory() as folder:
            results = lad_core.run(spec, out=folder, jobs=options.jobs)
        assert not results.failures, results.failures
        suffix = ", agnostic" if setting == "concept-agnostic" else ""
        yield results.summary.assign(data=name, variant=variant, strategy=lambda t, s=suffix: t.strategy + s)


def whole_evaluations(options):
    """Seconds for all of R, each strategy really on its own. MSTE leaves the unseen concepts' cells empty."""
    seconds = {}
    for name in options.sets:
        spec = Spec.from_dict(
            {"data": data_table(options.data, name), "scenario": {"concepts": CONCEPTS.get(name, 5)}}
        )
        scenario = Maker(spec.data).scenario(spec.scenario, 0)
        for repeat, detector, strategy in product(range(3), options.detectors, ("mste", "concept-memory")):
            alone = Spec.from_dict({"experiment": {"detectors": [detector], "strategies": [strategy]}})
            start = time.perf_counter()
            Job.of(alone.to_dict(), plan(alone, ""), [scenario]).run()
            seconds[name, repeat, detector, strategy] = time.perf_counter() - start
    table = pd.Series(seconds).groupby(level=[0, 2, 3]).median().groupby(level=[1, 2]).sum().unstack()
    table.loc["all"] = table.sum()
    return table.assign(ratio=table["concept-memory"] / table["mste"]).rename_axis("detector")


def gap_closed(means):
    return 100 * (means - means.loc["naive"]) / (means.loc["mste"] - means.loc["naive"])


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--neural", action="store_true", help="the VAE and its strategies instead")
    arguments.add_argument("--sets", nargs="+", default=list(CONCEPTS))
    arguments.add_argument("--detectors", nargs="+", default=["iforest", "lof", "ocsvm"])
    arguments.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments.add_argument("--skip", nargs="+", default=[], help="strategies to leave out")
    arguments.add_argument("--jobs", type=int)
    options = arguments.parse_args()

    rows = pd.concat(measure(options))
    rows["seconds"] = rows.fit_seconds + rows.score_seconds
    means = rows.groupby("strategy", sort=False).mean(numeric_only=True)
    overall = {
        "lifelong ROC-AUC": means.lifelong_roc_auc,
        "gap closed": gap_closed(means.lifelong_roc_auc).map("{:.1f}%".format),
        "forgetting": means.forgetting,
        "false alarms": means.lifelong_false_alarm_rate,
        "time / MSTE": (means.seconds / means.seconds["mste"]).map("{:.2f}".format),
        "updates": means.model_updates.map("{:.1f}".format),
        "rows kept": means.rows_kept.map("{:,.0f}".format),
        "MB": (means.memory_bytes / 1e6).map("{:.1f}".format),
    }
    show("Means over data sets, variants, detectors and seeds", pd.DataFrame(overall))
    for by in ("data", "detector"):
        table = rows.pivot_table("lifelong_roc_auc", "strategy", by, sort=False)
        show(f"Gap closed in %, by {by}", gap_closed(table).drop(["naive", "mste"]), digits=0)
    show("Forgetting, by data", rows.pivot_table("forgetting", "strategy", "data", sort=False))
    seconds = rows.pivot_table("seconds", "strategy", "detector", sort=False)
    show("Time / MSTE, by detector", seconds / seconds.loc["mste"], digits=2)
    if not options.neural:
        show("Seconds for a whole evaluation, CC", whole_evaluations(options), digits=2)


if __name__ == "__main__":
    main()
