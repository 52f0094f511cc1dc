"""Agreement with others: pyCLAD's R matrices cell by cell, and the NSL-KDD rows of the paper's Table 1."""

import tempfile

import pandas as pd
from common import data_table, parser, show

import lad_core
from lad_core.reporting.tables import paper_layout
from lad_core.scenarios import VARIANTS


def against_pyclad(reference, folder):
    experiment = {"detectors": ["pyod:LOF", "pyod:COPOD", "pyod:OCSVM"], "strategies": ["naive"]}
    spec = {"data": {"scenario": str(reference / "nsl-kdd-cc-20.parquet")}, "experiment": experiment}
    theirs = pd.read_csv(reference / "pyclad-naive-matrices.csv")
    both = lad_core.run(spec, out=f"{folder}/pyod").matrices.merge(
        theirs, on=["detector", "trained", "evaluated"]
    )
    gaps = (both.roc_auc_x - both.roc_auc_y).abs().groupby(both.detector)
    show(
        "Against pyCLAD",
        pd.DataFrame({"cells": gaps.size(), "largest difference": gaps.max().map("{:.1e}".format)}),
    )


def against_the_paper(data, folder):
    runs = []
    for variant, (gamma, pairing) in VARIANTS.items():
        spec = {
            "preset": "paper",
            "data": data_table(data, "nsl-kdd"),
            "scenario": {"concepts": 20, "max_rows": 5000, "gamma": gamma, "lambda": pairing},
            "experiment": {"detectors": ["iforest", "lof", "copod", "ocsvm", "vae"], "seeds": [0, 1, 2]},
        }
        runs.append(lad_core.run(spec, out=f"{folder}/{variant}"))
    table = paper_layout(runs).drop(columns="Data")
    show("Against Table 1, mean of seeds 0, 1 and 2", table, digits=2)
    errors = pd.DataFrame(
        {name: (table[name] - table[f"{name} (paper)"]).abs() for name in ("Naive", "MSTE", "BWT", "FWT")}
    )
    show("Absolute error", errors.agg(["mean", "max"]).rename_axis("error"))


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        against_the_paper(options.data, scratch)
        against_pyclad(options.data / "reference", scratch)
