"""How much of the gap from Naive to MSTE each strategy closes, and at what cost."""

import tempfile
from itertools import product

import pandas as pd
from common import data_table, parser, show

import lad_core
from lad_core.scenarios import VARIANTS

CONCEPTS = {"nsl-kdd": 10, "unsw-nb15": 10, "shuttle": 5, "satellite": 5, "magic.gamma": 5, "annthyroid": 5}
# The routing was chosen with the first two at hand, and mended once for the last.
FURTHER = ["cardio", "SpamBase", "pendigits", "satimage-2", "vowels", "donors"]
# The suffix of the strategies' names: the setting, the length of a regime, and the strategies.
CLASSICAL = {
    "": ("concept-incremental", None, ["naive", "mste", "concept-memory", "replay", "cumulative"]),
    ", agnostic": ("concept-agnostic", None, ["concept-memory", "replay"]),
    **{f", runs of {rows}": ("concept-incremental", rows, ["concept-memory"]) for rows in (100, 20, 5, 1)},
}
GUARDS = ["generative-replay", "ewc", "lwf", "agem", "der++"]
NEURAL = {"": ("concept-incremental", None, ["naive", "mste", "concept-memory", "replay", *GUARDS])}


def measure(options, sets):
    detectors, ways = (["vae"], NEURAL) if options.neural else (options.detectors, CLASSICAL)
    for name, (variant, (gamma, pairing)), suffix in product(sets, VARIANTS.items(), ways):
        setting, rows, strategies = ways[suffix]
        scenario = {"concepts": CONCEPTS.get(name, 5), "gamma": gamma, "lambda": pairing, "regime_rows": rows}
        experiment = {"detectors": detectors, "setting": setting, "seeds": options.seeds}
        experiment["strategies"] = [strategy for strategy in strategies if strategy not in options.skip]
        spec = {"data": data_table(options.data, name), "scenario": scenario, "experiment": experiment}
        with tempfile.TemporaryDirectory() as folder:
            results = lad_core.run(spec, out=folder, jobs=options.jobs)
        assert not results.failures, results.failures
        summary = results.summary
        yield summary.assign(data=name, variant=variant, strategy=summary["strategy"] + suffix)


def gap_closed(means):
    return 100 * (means - means.loc["naive"]) / (means.loc["mste"] - means.loc["naive"])


def report(title, rows):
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
    show(f"{title}: means", pd.DataFrame(overall))
    by_data = rows.pivot_table("lifelong_roc_auc", "strategy", "data", sort=False)
    show(f"{title}: gap closed in %, by data", gap_closed(by_data).drop(["naive", "mste"]), digits=0)
    auc, placebo = (
        rows.pivot_table(figure, "strategy", "variant", sort=False).map("{:.3f}".format)
        for figure in ("lifelong_roc_auc", "placebo_roc_auc")
    )
    show(f"{title}: lifelong ROC-AUC (placebo), by variant", auc + " (" + placebo + ")")
    show(f"{title}: forgetting, by data", rows.pivot_table("forgetting", "strategy", "data", sort=False))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--neural", action="store_true", help="the VAE and its strategies instead")
    arguments.add_argument("--sets", nargs="*", default=list(CONCEPTS))
    arguments.add_argument("--further", nargs="*", default=FURTHER, help="reported apart; not with --neural")
    arguments.add_argument("--detectors", nargs="+", default=["iforest", "lof", "ocsvm"])
    arguments.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    arguments.add_argument("--skip", nargs="+", default=[], help="strategies to leave out")
    arguments.add_argument("--jobs", type=int)
    options = arguments.parse_args()
    for title, sets in (("Six sets", options.sets), ("Further sets", not options.neural and options.further)):
        if sets:
            report(title, pd.concat(measure(options, sets)))


if __name__ == "__main__":
    main()
