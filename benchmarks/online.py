"""The online detectors: speed beside other libraries, growth, false alarms, and results on public data.

The timings are processor time on one thread, on generated rows.
"""

from itertools import islice
from time import process_time

import numpy as np
import pandas as pd
import psutil
from common import parser, show
from online_results import false_alarms, public_data, recurring
from river import anomaly
from sklearn.neighbors import LocalOutlierFactor
from threadpoolctl import threadpool_limits

from lad_core.detectors import DETECTORS
from lad_core.detectors.online import row_by_row

WARMUP = 2_000
ROUNDS = 7


def rows(features, correlated=False):
    """Standard-normal rows without end; for 0 features, the times of a steady random process."""
    rng, now = np.random.default_rng(0), 0.0
    while True:
        block = rng.normal(size=(1_000, features)) if features else now + rng.exponential(size=1_000).cumsum()
        now = block[-1]
        if correlated:
            block += rng.normal(size=(1_000, 1))
        yield from block


def ours(name, features, correlated=False, **settings):
    """A contender is a warmed-up step function, and the rows that it has yet to see."""
    detector = row_by_row(DETECTORS[name])(DETECTORS[name].params.parse(settings))
    source = rows(features, correlated)
    for row in islice(source, WARMUP + int(settings.get("window", 0)) * (1 if features else 25)):
        detector.step(row)
    return detector.step, source


def river(model, features):
    # In the unit cube, which the trees assume. Making the dictionaries is not timed.
    source = (dict(enumerate(((row + 5) / 10).tolist())) for row in rows(features))
    for row in islice(source, WARMUP):
        model.learn_one(row)
    return lambda row: (model.score_one(row), model.learn_one(row)), source


def refitting(features):
    source = rows(features)
    window = np.array(list(islice(source, 1_000)))

    def step(row):
        window[:-1], window[-1] = window[1:], row
        return LocalOutlierFactor(n_neighbors=20, algorithm="brute").fit(window).negative_outlier_factor_[-1]

    return step, source


def microseconds(contender, count):
    step, source = contender
    batch = list(islice(source, count))
    began = process_time()
    for row in batch:
        step(row)
    return (process_time() - began) / count * 1e6


def race(contenders):
    """The median time per row, over rounds in which the contenders take turns."""
    rounds = [{name: microseconds(*entry) for name, entry in contenders.items()} for _ in range(ROUNDS)]
    return pd.DataFrame(rounds).median()


def speed():
    rivals = {
        "Incremental LOF": ["river LocalOutlierFactor", "scikit-learn, refitted"],
        **{
            name: ["river HalfSpaceTrees"]
            for name in ("KEAD", "osPCA, online", "osPCA, power", "osPCA, power, correlated rows")
        },
    }
    lines = []
    for features in (10, 40):
        times = race(
            {
                "Incremental LOF": (ours("ilof", features), 2_000),
                "KEAD": (ours("kead", features), 2_000),
                "osPCA, online": (ours("ospca", features), 2_000),
                "osPCA, power": (ours("ospca", features, form="power"), 2_000),
                "osPCA, power, correlated rows": (ours("ospca", features, True, form="power"), 2_000),
                "river HalfSpaceTrees": (river(anomaly.HalfSpaceTrees(seed=0), features), 2_000),
                "river LocalOutlierFactor": (river(anomaly.LocalOutlierFactor(20), features), 3),
                "scikit-learn, refitted": (refitting(features), 10),
            }
        )
        lines += [
            (name, features, times[name], rival, times[rival], times[rival] / times[name])
            for name in rivals
            for rival in rivals[name]
        ]
    columns = ["detector", "features", "µs per row", "beside", "its µs per row", "times faster"]
    show("Speed", pd.DataFrame(lines, columns=columns), digits=1)


def long_streams():
    """A young and an old twin take turns, so that a change in the machine's load hits both."""
    lines = []
    for name, features in (("scan", 0), ("ilof", 10), ("kead", 10), ("ospca", 10)):
        young, old = ours(name, features), ours(name, features)
        for step, source in (young, old):
            for row in islice(source, 100_000):
                step(row)
        held, resident = old[0].__self__.nbytes, psutil.Process().memory_info().rss
        for row in islice(old[1], 900_000):
            old[0](row)
        grown = psutil.Process().memory_info().rss - resident
        times = race({"young": (young, 2_000), "old": (old, 2_000)})
        lines.append((DETECTORS.title(name), *times, held / 1e3, old[0].__self__.nbytes / 1e3, grown / 1e6))
    columns = ["detector", "µs at 100,000", "µs at 1,000,000", "kB at 100,000", "kB at 1,000,000"]
    show("Long streams", pd.DataFrame(lines, columns=[*columns, "process grew, MB"]), digits=1)


def growth():
    cases = [
        ("scan", 0, "window", (10, 100), {}),
        ("ilof", 10, "window", (1_000, 10_000), {}),
        ("ilof", 10, "features", (10, 100), {}),
        ("ilof", 10, "k", (10, 100), {}),
        ("kead", 10, "window", (500, 5_000), {}),
        ("kead", 10, "dictionary", (40, 400), {}),
        ("kead", 10, "features", (10, 100), {}),
        ("ospca", 10, "features", (10, 100), {}),
        ("ospca", 10, "features", (10, 100), {"form": "power"}),
    ]
    lines = []
    for name, features, what, sizes, fixed in cases:
        times = race(
            {size: (ours(name, **{"features": features, **fixed, what: size}), 500) for size in sizes}
        )
        title = ", ".join([DETECTORS.title(name), *fixed.values()])
        lines.append((title, f"{what} {sizes[0]:,} → {sizes[1]:,}", times.iloc[1] / times.iloc[0]))
    show(
        "Growth",
        pd.DataFrame(lines, columns=["detector", "ten times more", "time per row grows by"]),
        digits=1,
    )


if __name__ == "__main__":
    arguments = parser(__doc__)
    parts = {"speed": speed, "long": long_streams, "growth": growth}
    parts |= {"false-alarms": false_alarms, "recurring": recurring}
    arguments.add_argument("--only", nargs="+", choices=[*parts, "data"], default=[*parts, "data"])
    options = arguments.parse_args()
    with threadpool_limits(1):
        for part in options.only:
            public_data(options.data / "data") if part == "data" else parts[part]()
