from pathlib import Path

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from lad_core.data import dataset


@pytest.fixture
def page():
    st.cache_resource.clear()
    app = AppTest.from_file(Path(__file__).parents[1] / "app_entry.py", default_timeout=60)
    app.run()
    return app.switch_page("../pages/data.py").run()


def upload(page, frame, name="plant.csv"):
    content = frame if isinstance(frame, bytes) else frame.to_csv(index=False).encode()
    page.file_uploader[0].clear().upload(name, content).run()
    assert not page.exception


def figures(page):
    return {metric.label: metric.value for metric in page.metric}


def text(elements):
    return " ".join(element.value for element in elements).replace("\\", "").replace(":red[]", "")


def can_go_on(page):
    return any(button.label.startswith("Next") for button in page.button)


def test_a_clean_upload_needs_no_click(page, plant):
    assert not can_go_on(page)
    upload(page, plant)
    assert figures(page) == {"Rows": "60", "Features": "3", "Normal rows": "50", "Anomalies": "10"}
    assert "'time' is not a feature" in text(page.markdown)
    assert can_go_on(page)


def test_an_unclear_label_is_asked_for_and_no_click_reads_again(page, plant, monkeypatch):
    upload(page, plant.assign(label=1 - 2 * plant["label"]))
    assert "not clear which" in text(page.warning)
    assert not can_go_on(page)
    monkeypatch.delattr(dataset, "read_table")
    page.multiselect(key="data-normal").select("1").run()
    assert figures(page)["Anomalies"] == "10"
    monkeypatch.delattr(dataset, "check_health")
    assert can_go_on(page.run())


def test_roles_and_kinds_can_be_overruled(page, plant):
    upload(page, plant.assign(n=range(60)))
    page.multiselect(key="data-ignore").set_value(["site"]).run()
    page.selectbox(key="data-column").select("n").run()
    page.selectbox(key="data-kind").select("category").run()
    data = page.session_state["draft"]["data"]
    assert (data["ignore"], data["keep"], data["kinds"]) == (["site"], ["n"], {"n": "category"})
    assert page.dataframe[-1].value.set_index("Column").loc["n", ["Kind", "Role"]].tolist() == [
        "category",
        "Feature",
    ]


def test_an_unreadable_upload_costs_no_earlier_work_and_can_be_explained(page, plant):
    upload(page, plant)
    upload(page, b"x;label\n1.234;0\n987;0\n5;1\n", "unclear.csv")
    assert "'1.234' may hold" in text(page.error)
    assert figures(page)["Rows"] == "60"
    page.selectbox(key="data-decimal-True").select(",").run().button(key="data-only-new").click().run()
    assert page.dataframe[1].value["x"].tolist() == [1234, 987, 5]


def test_an_unlabelled_table_gets_generated_anomalies(page, plant):
    upload(page, plant.drop(columns=["label", "time"]))
    assert not can_go_on(page)
    page.toggle(key="data-inject").set_value(True).run()
    assert figures(page)["Anomalies"] == "3"
    assert "Generated anomalies" in text(page.caption)


def test_a_ready_scenario_is_recognised(page, plant):
    upload(page, plant[["power", "label"]].assign(concept_id=0, concept_name="calm", split="test"))
    assert Path(page.session_state["draft"]["data"]["scenario"]).name == "plant.csv"
    assert "This is a ready scenario" in text(page.markdown)


def test_the_rows_of_a_file_without_the_label_can_be_called_normal(page, plant):
    healthy = plant.drop(columns="label").head(20).assign(power=1.5)
    page.file_uploader[0].upload("healthy.csv", healthy.to_csv(index=False).encode())
    page.file_uploader[0].upload("faulty.csv", plant.to_csv(index=False).encode()).run()
    assert figures(page)["Normal rows"] == "50"
    assert figures(page.toggle(key="data-unlabelled").set_value(True).run())["Normal rows"] == "70"
    assert figures(page.toggle(key="data-unlabelled").set_value(False).run())["Normal rows"] == "50"


def test_odd_names_are_shown_as_text(page, plant):
    upload(page, plant.rename(columns={"time": "![x](y)"}))
    shown = [markdown.value for markdown in page.markdown if "is not a feature" in markdown.value]
    assert r"\!\[x\]\(y\)" in shown[0]


def test_deleting_an_upload_asks_first(page, plant, lad_home):
    upload(page, plant)
    page.session_state["data-earlier"] = True
    next(button for button in page.run().button if button.label == "Delete").click()
    page.session_state["data-earlier"] = True
    page.run()
    assert page.button(key="confirm-delete")
    assert list(lad_home.glob("uploads/*/plant.csv"))


def test_a_data_set_is_downloaded_only_on_request(page, remote, server):
    page.segmented_control(key="data-mode").set_value("Pick a data set").run()
    page.selectbox(key="data-entry").select("solar").run()
    assert figures(page)["Rows"] == "6,000"
    page.selectbox(key="data-entry").select("plant").run()
    assert "Terms: Free. Nobody, 2024." in text(page.caption)
    assert not server.requests
    next(button for button in page.button if button.label == "Download").click().run()
    assert figures(page)["Rows"] == "60"


def test_the_time_and_the_series_can_be_chosen_and_a_time_makes_labels_optional(page, plant):
    upload(page, plant.drop(columns="label"))
    assert page.selectbox(key="data-time").placeholder == "Automatic: time"
    assert (figures(page)["Labels"], can_go_on(page)) == ("None", True)
    page.selectbox(key="data-series").select("site").run()
    assert figures(page)["Features"] == "2"
    page.selectbox(key="data-time").select(False).run()
    data = page.session_state["draft"]["data"]
    assert (data["time"], data["series"], can_go_on(page)) == (False, "site", False)
    assert "No column stands out as the label" in text(page.warning)
