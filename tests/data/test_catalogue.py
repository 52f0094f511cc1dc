import json
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest

from lad_core.data import catalogue, download
from lad_core.data.dataset import is_ready, load_dataset, open_table
from lad_core.data.series import make_series
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError


@pytest.mark.parametrize("name", ["solar", "wind-turbine", "activity"])
def test_generated_faults_show_within_a_regime_but_not_from_another(name):
    from sklearn.metrics import roc_auc_score
    from sklearn.neighbors import LocalOutlierFactor
    from sklearn.preprocessing import scale

    data = load_dataset(DataSpec(dataset=name))
    assert set(data.left_out) == {"time", "regime", "fault"}
    assert "generated" in data.generated
    x, regime = scale(data.frame[data.features]), data.frame["regime"].cat.codes.to_numpy()
    regimes = range(catalogue.entry(name).concepts)
    models = [LocalOutlierFactor(novelty=True).fit(x[(regime == i) & ~data.anomalous]) for i in regimes]
    auc = np.array(
        [
            [roc_auc_score(data.anomalous[regime == j], -m.score_samples(x[regime == j])) for j in regimes]
            for m in models
        ]
    )
    assert 0.9 < auc.diagonal().mean() < 0.995
    assert auc[~np.eye(len(auc), dtype=bool)].mean() < 0.65


def test_the_pump_station_has_regimes_that_return_and_faults_that_last():
    from sklearn.covariance import EmpiricalCovariance
    from sklearn.metrics import roc_auc_score

    data = load_dataset(DataSpec(dataset="pump-station"))
    frame = data.frame
    assert (set(data.left_out), len(data.features)) == ({"time", "regime", "fault"}, 8)
    assert (len(frame), set(frame["time"].diff().dropna())) == (56 * 144, {pd.Timedelta("10min")})

    def runs(name):
        starts = (frame[name] != frame[name].shift()).cumsum().rename(None)
        return frame.reset_index().groupby(starts)[[name, "index"]].first().assign(rows=starts.value_counts())

    stays, faults = runs("regime"), runs("fault").query("fault != 'none'")
    assert stays["rows"].min() >= 144
    assert stays["regime"].value_counts().min() >= 3
    assert stays.groupby("regime")["index"].min().max() < len(frame) / 4
    assert (len(faults), faults["rows"].min(), faults["rows"].max()) == (13, 3, 42)
    assert faults["index"].min() > 14 * 144
    for _, rows in frame.groupby("regime"):
        x, label = rows[data.features], rows["label"] == 1
        assert x["flow_m3_h"].autocorr() > 0.8
        assert roc_auc_score(label, EmpiricalCovariance().fit(x[~label]).mahalanobis(x)) > 0.95


def test_skab_arrives_in_its_folders_and_each_file_is_a_series(shared, server, monkeypatch):
    skab, folder = catalogue.entry("skab"), shared / "data" / "skab"
    server.replies |= {f"/{file.name}": (folder / file.name).read_bytes() for file in skab.files}
    local = tuple(replace(file, url=f"{server.address}/{file.name}") for file in skab.files)
    monkeypatch.setattr(catalogue, "ENTRIES", (replace(skab, files=local),))
    series = make_series(load_dataset(DataSpec(dataset="skab")))
    assert len(series.parts()) == 34
    for name, rows in series.parts():
        expected = pd.read_csv(folder / name, sep=";", parse_dates=["datetime"])
        np.testing.assert_allclose(series.values[rows], expected.iloc[:, 1:9], rtol=1e-12)
        assert series.roles["anomaly"][rows].tolist() == expected["anomaly"].tolist()
        assert series.times(rows).tolist() == expected["datetime"].tolist()


def test_an_entry_has_default_classes_that_a_spec_can_replace():
    assert load_dataset(DataSpec(dataset="digits")).anomalous.sum() == 174 + 180
    assert load_dataset(DataSpec(dataset="digits", anomalous=[0])).anomalous.sum() == 178


def test_a_download_reports_progress_and_happens_once(remote, server):
    seen = []
    download.fetch(remote, lambda *progress: seen.append(progress))
    size = len(server.replies["/plant.csv"])
    assert seen[-1] == ("plant.csv", size, size)
    assert len(load_dataset(DataSpec(dataset="plant")).frame) == 60
    assert server.requests == ["/plant.csv"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda body: (body[:100], len(body)), "could not be downloaded"),
        (lambda body: body.replace(b"1", b"2"), "does not match its checksum"),
        (lambda body: None, "could not be downloaded"),
    ],
    ids=["truncated", "corrupt", "missing"],
)
def test_a_bad_reply_leaves_nothing_and_says_where_to_put_the_file(spoil, cause, remote, server, lad_home):
    content = server.replies["/plant.csv"]
    server.replies["/plant.csv"] = spoil(content)
    by_hand = lad_home / "downloads" / "plant" / "plant.csv"
    with pytest.raises(LadError, match=cause) as refusal:
        download.fetch(remote)
    assert str(by_hand) in str(refusal.value)
    assert not list(lad_home.rglob("*.csv"))

    by_hand.write_bytes(content)
    assert download.fetch(remote) == [by_hand]


def test_a_damaged_copy_is_downloaded_again(remote, server):
    (path,) = download.fetch(remote)
    path.write_text("damaged")
    assert download.fetch(remote)[0].read_bytes() == server.replies["/plant.csv"]


@pytest.mark.parametrize("name", ["energy-cc", "wind-r"])
def test_a_published_scenario_becomes_one_table(name, hub):
    repository, folder = catalogue.entry(name).hub
    listing = [{"type": "file", "path": f"{folder}/README.md", "size": 1, "oid": "0"}]
    for split, labels in {"train": [0, 0], "test": [0, 1, 1]}.items():
        frame = pd.DataFrame({"power": 0.5, "label": labels, "concept_name": "calm", "concept_id": 0})
        path, body = f"{folder}/{split}-00000.parquet", frame.to_parquet()
        lfs = {"oid": sha256(body).hexdigest(), "size": len(body), "pointerSize": 1}
        listing.append({"type": "file", "path": path, "size": len(body), "oid": "0", "lfs": lfs})
        hub.replies[f"/datasets/{repository}/resolve/main/{path}"] = body
    hub.replies[f"/api/datasets/{repository}/tree/main/{folder}"] = json.dumps(listing).encode()

    spec = DataSpec(dataset=name)
    frame = open_table(spec).frame
    assert is_ready(spec)
    assert list(frame.columns) == ["power", "label", "concept_name", "concept_id", "split"]
    assert frame.groupby("split")["label"].agg(list).to_dict() == {"train": [0, 0], "test": [0, 1, 1]}
    hub.replies.clear()
    pd.testing.assert_frame_equal(open_table(spec).frame, frame)


def test_without_the_hub_the_message_names_the_folder(hub, lad_home):
    with pytest.raises(LadError) as refusal:
        open_table(DataSpec(dataset="wind-cc"))
    assert str(lad_home / "downloads" / "wind-cc") in str(refusal.value)
