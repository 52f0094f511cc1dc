"""What the online detectors find, and their false alarms. `online.py` runs this."""

import json

import numpy as np
import pandas as pd
from common import show

from lad_core.data.spec import DataSpec
from lad_core.detectors import DETECTORS
from lad_core.online.monitor import StreamSettings
from lad_core.online.recurring import CONTENDERS, demo_scenario, run_contest
from lad_core.online.results import run_stream
from lad_core.online.sources import stream_from_table
from lad_core.reading.table import read_table, table_from_frame

ROW_DETECTORS = ("ilof", "kead", "ospca")
HORIZONS, HORIZON = 1_000, 500


def run(table, detector, rolling=0, **params):
    settings = StreamSettings(detector=detector, params=params, rolling=rolling)
    return run_stream(stream_from_table(table, DataSpec(), settings.on_events), settings)


def false_alarms():
    rng, lines = np.random.default_rng(0), []
    events = table_from_frame(pd.DataFrame({"time": rng.exponential(size=HORIZONS * HORIZON).cumsum()}))
    for title, rate in (("rate given", {"rate": 1}), ("rate estimated", {})):
        shares = []
        for alpha in (0.01, 0.05):
            result = run(events, "scan", window=5, horizon=HORIZON, alpha=alpha, **rate)
            shares.append(len(np.unique(result.stream.times[result.alarms] // HORIZON)) / HORIZONS)
        lines.append((f"SCAN, {title}", f"{HORIZONS:,} horizons", *shares))
    for name in ROW_DETECTORS:
        for features, shared in ((2, 0), (10, 0), (10, 1)):
            rows = rng.normal(size=(50_000, features)) + shared * rng.normal(size=(50_000, 1))
            table, kind = table_from_frame(pd.DataFrame(rows)), "correlated" if shared else "independent"
            results = [run(table, name, alpha=alpha) for alpha in (0.01, 0.05)]
            first = [r.table.get("first_status", r.table["status"])[r.judged] for r in results]
            shares = [(status != "normal").mean() for status in first]
            lines.append((f"{DETECTORS.title(name)}, {features} {kind} features", "50,000 rows", *shares))
    show(
        "False alarms",
        pd.DataFrame(lines, columns=["detector", "over", "alpha 0.01", "alpha 0.05"]),
        digits=4,
    )


def labelled_series(folder, name):
    """The benchmark's anomaly windows become a label."""
    frame = read_table([folder / f"{name}.csv"]).frame
    windows = json.loads((folder / "combined_windows.json").read_bytes())[f"realKnownCause/{name}.csv"]
    inside = [frame["timestamp"].between(*pd.to_datetime(window)) for window in windows]
    return table_from_frame(frame.assign(anomaly=np.any(inside, axis=0)))


def public_data(data):
    streams = {
        "SKAB valve1": (read_table([data / "skab" / "valve1" / f"{i}.csv" for i in range(16)]), [0]),
        "Shuttle": (read_table([data / "adbench" / "32_shuttle.npz"]), [0]),
        "Taxi": (labelled_series(data / "series", "nyc_taxi"), [0, 12]),
        "Machine temperature": (
            labelled_series(data / "series", "machine_temperature_system_failure"),
            [0, 12],
        ),
    }
    lines = []
    for title, (table, rollings) in streams.items():
        for rolling in rollings:
            for name in ROW_DETECTORS:
                quality = run(table, name, rolling).quality
                lines.append(
                    (
                        title + f", rolling {rolling}" * bool(rolling),
                        DETECTORS.title(name),
                        quality.roc_auc,
                        f"{quality.false_alarm_rate:.1%}",
                        f"{quality.found:,} of {quality.anomalies:,}",
                        f"{quality.delay:.0f}" if quality.found else "",
                    )
                )
    columns = ["data", "detector", "ROC-AUC", "false alarms", "runs found", "delay, rows"]
    show("Rows", pd.DataFrame(lines, columns=columns), digits=2)

    coal, log = (read_table([data / "events" / name]) for name in ("coal.csv", "BGL_2k.log_structured.csv"))
    dates = coal.frame["date"]
    overall = {"window": 10, "horizon": round(np.ptp(dates)), "rate": round(len(dates) / np.ptp(dates), 2)}
    lines = []
    for title, table, params in (
        ("Coal mines", coal, {}),
        ("Coal mines", coal, overall),
        ("BlueGene/L", log, {}),
        ("BlueGene/L", log, {"window": "10min"}),
    ):
        result = run(table, "scan", **params)
        peak = result.table.loc[result.table["score"].idxmax()]
        when = pd.Timestamp(peak["time"], unit="s").date() if table is log else int(peak["time"])
        lines.append(
            (
                title,
                ", ".join(f"{key}={value}" for key, value in params.items()) or "defaults",
                f"{result.alarms.sum():,} of {result.judged.sum():,}",
                len(result.episodes),
                f"{peak['count']} in {when}, score {peak['score']:.1f}",
                result.quality and result.quality.roc_auc,
            )
        )
    columns = ["data", "settings", "alarms", "episodes", "top window", "ROC-AUC"]
    show("Events", pd.DataFrame(lines, columns=columns), digits=2)

    contest = run_contest(demo_scenario("activity"), "ocsvm")
    totals = {title: contest.totals(name, len(contest.visits)) for name, title in CONTENDERS.items()}
    show("Recurring concepts (generated)", pd.DataFrame(totals).T.rename_axis("approach"))
