"""The Experiment page's two ways of testing: the backtest, and the test of forgetting."""

from functools import partial
from typing import Any, get_args

import streamlit as st

from lad_core import limits
from lad_core.data.dataset import is_ready
from lad_core.data.spec import DataSpec
from lad_core.errors import LadError
from lad_core.names import setting_in_words
from lad_core.phrases import count
from lad_core.protocols.schedule import Schedule, describe_schedules, plan_schedules
from lad_core.protocols.spec import BacktestSpec, Protocol
from lad_core.spec import ExperimentSpec
from lad_core.strategies import SETTINGS
from pages.ui import session
from pages.ui.cache import cached
from pages.ui.data_cache import cached_dataset, cached_series
from pages.ui.experiment_form import current
from pages.ui.forms import bound, complaint, params_form
from pages.ui.scenario_cache import seeds
from pages.ui.text import plain


def protocol_cards(data: DataSpec) -> None:
    """Data without a time has one protocol, and so no choice of them."""
    protocols = current()["protocols"]
    if is_ready(data) or not (cached_dataset(data).time or "backtest" in protocols):
        with st.card("Protocol", icon=":material/rule_settings:"):
            _lifelong_form(alone=True)
        return
    caption = "The past replayed as if live: each period is judged first, and only then learned"
    with st.card("Backtest", icon=":material/timeline:", caption=caption) as card:
        if _switch(card.header_extras, "backtest"):
            _backtest_form(data)
    if cached_dataset(data).has_anomalies:
        caption = "The scenario's concepts, learned one after another"
        with st.card("Test of forgetting", icon=":material/grid_on:", caption=caption) as card:
            if _switch(card.header_extras, "lifelong"):
                _lifelong_form(alone="backtest" not in protocols)


def _save(key: str, value: Any) -> None:
    session.update("experiment", **{key: value})


def _switch(place: Any, protocol: Protocol) -> bool:
    chosen = current()["protocols"]

    def save(on: bool) -> None:
        _save("protocols", [p for p in get_args(Protocol) if (on if p == protocol else p in chosen)])

    if chosen == [protocol]:  # the only one cannot be switched off
        return True
    return bound(place.toggle, f"protocol-{protocol}", protocol in chosen, save, "Run it")


@cached(16)
def _schedules(data: DataSpec, backtest: BacktestSpec) -> list[Schedule]:
    return plan_schedules(cached_series(data), backtest)


def _backtest_form(data: DataSpec) -> None:
    def save_length(key: str, text: str) -> None:
        session.update("backtest", **{key: text.strip() or None})

    def save_switch(key: str, on: bool) -> None:
        session.update("backtest", **{key: on or None})

    def save_budget(percent: float) -> None:
        _save("false_alarm_rate", round(min(max(percent, 0.001), 99) / 100, 10))

    values, automatic = session.table("backtest"), {}
    try:
        schedules = _schedules(data, BacktestSpec.parse(values))
        first = schedules[0]
        automatic = {"history": first.judged[0] - first.history[0], "period": first.period}
        plan = plain(" ".join(describe_schedules(cached_series(data), schedules)))
    except LadError as error:  # also here, as the Run button's place may be out of sight
        plan = complaint(error)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        bound(
            st.number_input,
            "budget",
            round(100 * current()["false_alarm_rate"], 8),
            save_budget,
            "Alarm budget (%)",
            step=0.5,
            format="%g",
            width=170,
            help="Thresholds are set to flag this share of normal rows.",
        )
        _seed_count()
        st.caption(plan, width="stretch")
    with st.expander("History, period, alarm rule and feedback", icon=":material/tune:"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for key in ("history", "period"):
                field, rows = BacktestSpec.model_fields[key], automatic.get(key)
                bound(
                    st.text_input,
                    f"backtest-{key}",
                    str(values.get(key, "")),
                    partial(save_length, key),
                    field.title,
                    placeholder=f"Automatic: {count(rows, 'row')}" if isinstance(rows, int) else "Automatic",
                    help=field.description,
                )
            _rule(*values.get("rule", BacktestSpec().rule))
        if cached_dataset(data).has_anomalies:
            params_form(BacktestSpec, values, save_switch, "backtest", ["feedback"])


def _rule(odd: int, last: int) -> None:
    """Each number pushes the other along, so that the rule can always be met."""

    def save(*rule: int) -> None:
        session.update("backtest", rule=None if rule == BacktestSpec().rule else list(rule))

    help = "A rule such as 3 of the last 5 rows ignores single odd rows, and alarms a little later."
    limit = {"min_value": 1, "max_value": 1000}
    bound(st.number_input, "rule-odd", odd, lambda n: save(n, max(n, last)), "Odd rows for an alarm", **limit)
    bound(
        st.number_input,
        "rule-last",
        last,
        lambda n: save(min(odd, n), n),
        "Among the last",
        help=help,
        **limit,
    )


def _seed_count() -> None:
    bound(
        st.number_input,
        "seed-count",
        len(seeds()),
        lambda number: _save("seeds", list(range(seeds()[0], seeds()[0] + number))),
        "Seeds",
        1,
        limits.MAX_SEEDS,
        width=150,
        help="Repeats with different random choices. Without a backtest, five or more give a firm verdict.",
    )


def _lifelong_form(alone: bool) -> None:
    """The seeds and the false-alarm rate are in the backtest's card, unless this is `alone`."""
    setting = current()["setting"]
    with st.container(horizontal=True):
        bound(
            st.segmented_control,
            "setting",
            setting,
            partial(_save, "setting"),
            "Setting",
            list(SETTINGS),
            format_func=str.capitalize,
            required=True,
        )
        if alone:
            _seed_count()
        wanted = {"false_alarm_rate": alone, "batch_size": setting == "concept-agnostic"}
        if shown := [name for name, is_wanted in wanted.items() if is_wanted]:
            with st.container(horizontal=True, width=170 * len(shown), wrap=False):
                params_form(ExperimentSpec, session.table("experiment"), _save, "experiment", shown)
    told_more = "" if setting == "concept-aware" else " Only MSTE, the yardstick, is told more."
    st.caption(setting_in_words(setting, session.table("scenario").get("regime_rows")) + told_more)
