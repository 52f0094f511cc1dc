"""The backtest on ten servers and SKAB, beside the peers, with one set of defaults for all."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import measured_lad, parser, show
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

import lad_core
from lad_core.runs.verdict import judge

STRATEGIES = ["frozen", "naive", "replay", "cumulative", "concept-memory"]
# The defaults were chosen on these, and on half of SKAB's files; the others were kept aside.
DEVELOPMENT = {"omi-1", "omi-2", "omi-3", "omi-4", "machine-1-6", "machine-2-1", "machine-3-3"}
SKAB_DEVELOPMENT = ("valve1/", "15.csv", *(f"other/{number}.csv" for number in range(1, 8)))
PEER_ROWS = 8640


def run(spec, frame=None):
    with tempfile.TemporaryDirectory() as folder:
        results = lad_core.run(spec, frame, out=folder, jobs=1)
    assert not results.failures, results.failures
    return results


def servers(data):
    for name, history, period in pd.read_csv(data / "reference/server-backtests.csv").itertuples(index=False):
        yield name.removesuffix(".parquet"), pd.read_parquet(data / "data/servers" / name), history, period


def server_spec(history, period, strategies):
    experiment = {"protocols": ["backtest"], "detectors": ["temporal"], "strategies": strategies}
    return {
        "backtest": {"history": history, "period": period},
        "experiment": experiment | {"false_alarm_rate": 0.01},
    }


def quality(data):
    ours = pd.concat(
        run(server_spec(history, period, STRATEGIES), frame).backtest_figures().assign(server=name)
        for name, frame, history, period in servers(data)
    )
    peers = pd.read_csv(data / "reference/server-peers.csv").rename(columns={"peer": "strategy"})
    rows = pd.concat([ours, peers.assign(server=peers["file"].str.removesuffix(".parquet"))])
    developed = rows["server"].isin(DEVELOPMENT)
    table = {}
    for title, part in (("all", rows), ("development", rows[developed]), ("kept aside", rows[~developed])):
        means = part.groupby("strategy", sort=False)[["roc_auc", "average_precision"]].mean()
        table[f"ROC-AUC / AP, {title}"] = means.apply(lambda row: "{:.3f} / {:.3f}".format(*row), axis=1)
    by_strategy = ours.groupby("strategy", sort=False)
    sums = by_strategy[["events_caught", "events", "events_by_chance"]].sum()
    table["false alarms"] = by_strategy["false_alarm_rate"].mean().map("{:.1%}".format)
    table["faults caught"] = (sums["events_caught"] / sums["events"]).map("{:.0%}".format)
    table["by chance"] = (sums["events_by_chance"] / sums["events"]).map("{:.0%}".format)
    show("Ten servers: `temporal` at 1% asked, and the peers", pd.DataFrame(table).loc[means.index])
    columns = ["roc_auc", "average_precision", "false_alarm_rate", "events_caught", "events"]
    show("Concept memory by server", ours.query("strategy == 'concept-memory'").set_index("server")[columns])


def processor_time(data):
    from pyod.models.ts_lstm import LSTMAD

    def lstm(frame, history):
        rows = frame.drop(columns=["time", "label"]).to_numpy(float)
        LSTMAD(epochs=5).fit(rows[history - PEER_ROWS : history]).decision_function(rows[history:])

    def ours(frame, history, period):
        run(server_spec(history, period, ["concept-memory"]), frame)

    seconds = {"temporal with concept memory": 0.0, "pyod LSTMAD, 5 epochs": 0.0}
    for number, (_, frame, history, period) in enumerate(servers(data)):
        with threadpool_limits(1):
            if number == 0:  # imports, and compiles on first use
                ours(frame, history, period)
            start = time.process_time()
            ours(frame, history, period)
            between = time.process_time()
            lstm(frame, history)
            seconds["temporal with concept memory"] += between - start
            seconds["pyod LSTMAD, 5 epochs"] += time.process_time() - between
    table = pd.Series(seconds, name="seconds").rename_axis("learner").to_frame()
    show(
        "Processor time on the ten servers",
        table.assign(share=table["seconds"] / table["seconds"].iloc[1]),
        2,
    )


def skab_files(data, *folders):
    files = [path for folder in folders for path in (data / "data/skab" / folder).glob("*.csv")]
    return [str(path) for path in sorted(files, key=lambda path: (path.parent.name, int(path.stem)))]


def skab(data):
    files, lines = skab_files(data, "valve1", "valve2", "other"), []
    for rate in (0.05, 0.01, 0.005):
        spec = server_spec(400, None, ["frozen"]) | {"data": {"files": files, "series": "file"}}
        spec["experiment"]["false_alarm_rate"] = rate
        with tempfile.TemporaryDirectory() as folder:
            results = lad_core.run(spec, out=folder, jobs=1)
            rows = results.timeline(results.backtests[0])
        developed = rows["file"].astype(str).str.startswith(SKAB_DEVELOPMENT)
        for title, part in (
            ("all", rows),
            ("development", rows[developed]),
            ("kept aside", rows[~developed]),
        ):
            flags, faulty = part["flag"] == 1, part["anomaly"] == 1
            f1 = 2 * (flags & faulty).sum() / (flags.sum() + faulty.sum())
            lines.append((f"temporal, {100 * rate:g}% asked", title, f1, f"{flags[~faulty].mean():.1%}"))
    lines.append(("the leaderboard's best", "all", 0.78, "13.6%"))
    table = pd.DataFrame(lines, columns=["learner", "files", "F1", "false alarms"])
    show("SKAB: 34 files, the first 400 rows learned, frozen, flags pooled", table)


def promise(data):
    """The verdict on the earlier rows, with every default, against its learner on the later ones."""
    cases = {
        name: (frame[: len(frame) * 5 // 6], frame[len(frame) * 5 // 6 :])
        for name, frame, _, _ in servers(data)
    }
    pump = [pd.read_csv(path, sep=";") for path in skab_files(data, "valve1", "valve2")]
    pump = [frame.rename(columns={"anomaly": "label"}) for frame in pump]
    cases["SKAB, 12 files then 8"] = pd.concat(pump[:12]), pd.concat(pump[12:])
    lines = []
    for name, (earlier, later) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            results = lad_core.run({"experiment": {"protocols": ["backtest"]}}, earlier, out=folder, jobs=1)
            verdict = judge(results)
            flags = results.score(later.drop(columns="label"), *verdict.pick)["flag"].to_numpy()
        real = flags[later["label"].to_numpy() == 0].mean()
        lines.append((name, " with ".join(verdict.pick), 100 * verdict.false_alarm_rate, 100 * real))
    table = pd.DataFrame(lines, columns=["data", "recommended", "promised, %", "later, %"]).set_index("data")
    table["points off"] = (table["promised, %"] - table["later, %"]).abs()
    table.loc["mean"] = table.mean(numeric_only=True)
    show("The verdict's false-alarm rate against later rows", table, 1)


def size(data):
    lines, rng = [], np.random.default_rng(0)
    for rows in (100_000, 1_000_000):
        load = lfilter([0.1], [1, -0.99], rng.normal(size=(rows, 5)), axis=0)
        frame = pd.DataFrame(load @ rng.normal(size=(5, 40)) + rng.normal(0, 0.3, (rows, 40))).add_prefix("x")
        frame.insert(0, "time", pd.date_range("2025-01-01", periods=rows, freq="min"))
        with tempfile.TemporaryDirectory() as folder:
            frame.to_parquet(Path(folder, "data.parquet"))
            Path(folder, "spec.toml").write_text(
                '[data]\nfiles = ["data.parquet"]\n[experiment]\ndetectors = ["temporal"]'
            )
            cost = measured_lad("run", Path(folder, "spec.toml"), "--out", Path(folder, "run"), "--jobs", "1")
        lines.append({"generated rows × 40": f"{rows:,}"} | cost)
    table = pd.DataFrame(lines)
    show("A whole `lad run` of `temporal` with frozen, Naive and concept memory", table, 1)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (size, quality, skab, promise, processor_time)}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in options.parts:
        parts[name](options.data.absolute())
