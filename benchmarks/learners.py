"""A saved learner: opening it against refitting, 1,000 updates, and ten million rows. About 6 minutes."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import data_table, measured_lad, parser, show

import lad_core
from lad_core.reading.table import read_table

DAY, UPDATES, MANY = 288, 1000, 10_000_000


def best_of_three(work):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def opening(data, folder):
    table = data_table(data, "nsl-kdd")
    experiment = {"detectors": ["vae", "ocsvm"], "strategies": ["naive", "replay", "concept-memory"]}
    spec = {"data": table, "scenario": {"concepts": 10}, "experiment": experiment}
    results, rows = lad_core.run(spec, out=folder / "run"), []
    day = read_table([table["files"][1]]).frame[:DAY]
    for task in results.tasks:
        names = task.detector, task.strategy
        results.learner(task).save(path := folder / "nsl.lad")
        refit = best_of_three(lambda names=names: lad_core.open_run(folder / "run").score(day, *names))
        opened = best_of_three(lambda path=path: lad_core.open_learner(path).score(day))
        rows.append([*names, refit, opened, f"{refit / opened:.1f}", f"{path.stat().st_size / 1e6:.1f}"])
    columns = ["detector", "strategy", "from the run, s", "from the file, s", "ratio", "MB"]
    show(f"{DAY} rows of NSL-KDD, 10 concepts", pd.DataFrame(rows, columns=columns), digits=2)


def regimes(start, rows, features=10):
    """Four generated regimes that take turns of three days."""
    places = np.arange(start, start + rows)
    centres = np.random.default_rng(0).normal(0, 6, (4, features))
    values = centres[places // (3 * DAY) % 4] + np.random.default_rng(start).normal(size=(rows, features))
    frame = pd.DataFrame(values.round(3)).add_prefix("x")
    return frame.assign(time=pd.Timestamp("2020-01-01") + pd.to_timedelta(5 * places, unit="m"))


def of_regimes(folder):
    experiment = {"detectors": ["temporal"], "strategies": ["concept-memory"]}
    results = lad_core.run({"experiment": experiment}, regimes(0, 60 * DAY), out=folder / "regimes")
    results.learner(results.backtests[0]).save(folder / "regimes.lad")
    return folder / "regimes.lad"


def updates(data, folder):
    path, rows = of_regimes(folder), []
    for number in range(UPDATES):
        day, start = regimes((60 + number) * DAY, DAY), time.perf_counter()
        learner = lad_core.open_learner(path)
        flagged = learner.learn(day)["flag"].mean()
        learner.save(path)
        rows.append([1000 * (time.perf_counter() - start), path.stat().st_size / 1e6, 100 * flagged])
    table = pd.DataFrame(rows, columns=["ms for each", "MB", "flagged, %"])
    table = table.groupby(table.index // 200).mean().rename(lambda n: f"{200 * n + 1} to {200 * n + 200}")
    show("Open, learn a day and save: temporal with concept memory", table.rename_axis("updates"), digits=1)


def many_rows(data, folder):
    path, rows = of_regimes(folder), []
    for count in (MANY // 10, MANY):
        with (folder / "new.csv").open("w") as file:
            for start in range(0, count, 500_000):
                regimes(60 * DAY + start, 500_000).to_csv(file, header=not start, index=False)
        cost = measured_lad("score", path, folder / "new.csv", "--out", folder / "scores.csv")
        rows.append({"rows × 10": f"{count:,}"} | cost)
    show("A whole `lad score` of a CSV file", pd.DataFrame(rows), 1)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (opening, updates, many_rows)}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    options = arguments.parse_args()
    for name in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options.data, Path(scratch))
