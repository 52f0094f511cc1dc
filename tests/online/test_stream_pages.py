from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from lad_core.online import recurring, results


def open_page(name, draft=None):
    st.cache_resource.clear()
    app = AppTest.from_file(Path(__file__).parents[1] / "app_entry.py", default_timeout=60)
    app.session_state["draft"] = draft or {}
    app.run()
    return app.switch_page(f"../pages/{name}.py").run()


def named(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def choose(page, label, value):
    named(page.selectbox, label).set_value(value).run()
    assert not page.exception


def upload(page, frame, source="Table"):
    choose(page, "Source", source)
    page.file_uploader[0].upload("mine.csv", frame.to_csv(index=False).encode()).run()
    assert not page.exception


def figures(page):
    return {metric.label: metric.value for metric in page.metric}


def text(elements):
    return " ".join(element.value for element in elements).replace("\\", "").replace("\u2060", "")


def readings(count):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(count, 2)), columns=["![x](y)", "b"])


def test_the_stream_page_opens_on_a_demo_and_looking_recomputes_nothing(monkeypatch):
    page = open_page("stream")
    assert figures(page)["Found"] == "7 of 7"
    assert "Generated data" in text(page.caption)
    assert page.dataframe[0].value["True anomaly"].sum() == 7
    monkeypatch.delattr(results, "Monitor")
    page.slider[0].set_value((1000, 2000)).run()
    choose(page, "Upper chart", "flow_l_min")
    named(page.button, "Play").click().run()
    named(page.button, "Pause").click().run()
    assert 1000 < page.session_state["stream-position"] < 2000
    assert figures(page)["Found"] == "7 of 7"


def test_settings_change_the_run_and_a_bad_one_can_be_put_right():
    page = open_page("stream")
    choose(page, "Stream", "point")
    few = int(figures(page)["Alarms"])
    named(page.number_input, "False-alarm level").set_value(3.0).run()
    assert "alpha = 3.0 does not work" in text(page.error)
    named(page.number_input, "False-alarm level").set_value(0.1).run()
    assert int(figures(page)["Alarms"]) > 5 * few


def test_an_unlabelled_upload_gets_speed_and_memory_and_its_names_stay_text():
    page = open_page("stream")
    upload(page, readings(500))
    assert list(figures(page)) == ["Alarms", "Rows/s", "Memory"]
    assert "![x](y)" in text(page.caption)
    assert not any("![x]" in caption.value for caption in page.caption)


@pytest.mark.parametrize("count", [1, 50])
def test_a_stream_shorter_than_the_warm_up_says_so(count):
    page = open_page("stream")
    upload(page, readings(count))
    assert "the warm-up needs 300" in text(page.warning)


def test_an_event_log_in_any_order():
    steady = np.arange(0, 30_000, 60)
    times = pd.Timestamp("2025-01-01") + pd.to_timedelta([*steady, *[20_000] * 40], unit="s")
    page = open_page("stream")
    upload(page, pd.DataFrame({"when": times}), "Event log")
    assert "not in order" in text(page.caption)
    assert page.dataframe[0].value["Start"].tolist() == [times[-1]]


def test_the_current_scenario_on_both_pages():
    draft = {"data": {"dataset": "solar"}, "scenario": {"concepts": 2}}
    page = open_page("stream", draft)
    choose(page, "Source", "Current scenario")
    assert "6 visits" in text(page.caption)
    page = open_page("recurring", draft)
    choose(page, "Data", "own")
    assert [metric.value for metric in page.metric if metric.label == "Updates"] == ["6", "2"]


def test_fig_1_needs_no_click_and_plays_without_recomputing(monkeypatch):
    page = open_page("recurring")
    stays = page.dataframe[0].value
    on_return = stays[stays["Returning"]].groupby("Strategy")["False alarms on arrival"].sum()
    assert f"raised :red[{on_return['Conventional updating']} false alarms]" in text(page.markdown).replace(
        "*", ""
    )
    assert [metric.value for metric in page.metric if metric.label == "Updates"] == ["12", "4"]
    monkeypatch.delattr(recurring, "evaluate")
    named(page.button, "Play").click().run()
    assert [metric.value for metric in page.metric if metric.label == "Updates"] == ["1", "1"]
    assert "every situation is new" in text(page.markdown)
