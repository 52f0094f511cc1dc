"""Widgets that show a value from the draft and hand back the user's changes, and forms made from models."""

from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from lad_core.errors import BadValue, LadError
from lad_core.params import Params
from pages.ui.layout import worded


def bound(
    widget: Callable[..., Any],
    key: str,
    current: Any,
    save: Callable[[Any], None],
    *args: Any,
    **options: Any,
) -> Any:
    """A widget that always shows `current`, and calls `save` with a new one before the page reruns.

    In a popover, draw it only while that is `open`, or the browser misses the value and sends the default.
    """
    if key not in st.session_state or st.session_state[key] != current:
        st.session_state[key] = current
    return widget(*args, key=key, on_change=lambda: save(st.session_state[key]), **options)


def uploader(label: str, key: str, many: bool = False, **options: Any) -> list[UploadedFile]:
    """The files that have just arrived. As a way in and no record, it hands them over once and empties."""
    turn = st.session_state.get(f"{key}-turn", 0)

    def take() -> None:
        if files := st.session_state[f"{key}-{turn}"]:
            st.session_state.update({f"{key}-new": files if many else [files], f"{key}-turn": turn + 1})

    st.file_uploader(label, accept_multiple_files=many, key=f"{key}-{turn}", on_change=take, **options)
    return st.session_state.pop(f"{key}-new", [])


def complaint(error: LadError) -> str:
    """Markdown for the line under a field."""
    return f":red[:small[:material/error: {worded(error)}]]"


@cache
def _fields(model: type[Params]) -> dict[str, dict[str, Any]]:
    return model.model_json_schema().get("properties", {})


def params_form(
    model: type[Params],
    values: Mapping[str, Any],
    save: Callable[[str, Any], None],
    key: str,
    only: Collection[str] | None = None,
    stream: bool = False,
) -> None:
    """A widget for each field of `model`, in the current container. `save(name, None)` means the default.

    Fields that only a stream uses are shown if `stream` is set.
    """
    for name, field in _fields(model).items():
        if (only is None or name in only) and (stream or not field.get("stream")):
            with st.container(gap="xxsmall"):
                _field(field, values.get(name, field.get("default")), partial(save, name), f"{key}-{name}")
                if name in values:
                    _check(model, name, values[name])


def _check(model: type[Params], name: str, value: Any) -> None:
    try:
        model.parse({name: value})
    except LadError as error:
        if isinstance(error, BadValue) and error.key == name:
            st.markdown(complaint(error))


def _field(field: dict[str, Any], value: Any, save: Callable[..., None], key: str) -> None:
    forms = [form for form in field.get("anyOf", [field]) if form.get("type") != "null"]
    kind = forms[0].get("type") if len(forms) == 1 else None
    shown = {"label": field["title"], "help": field.get("description")}
    if kind == "boolean":
        bound(st.toggle, key, bool(value), save, **shown)
    elif kind == "string" and value in forms[0].get("enum", []):
        bound(st.selectbox, key, value, save, options=forms[0]["enum"], **shown)
    elif kind == "integer":
        bound(st.number_input, key, value, save, value=None, step=1, placeholder="automatic", **shown)
    elif kind == "number":
        number = None if value is None else float(value)
        bound(
            st.number_input,
            key,
            number,
            save,
            value=None,
            step=0.05,
            format="%g",
            placeholder="automatic",
            **shown,
        )
    elif kind == "array":
        text = ", ".join(map(str, value or []))
        bound(
            st.text_input,
            key,
            text,
            lambda new: save([typed(part) for part in new.replace(",", " ").split()]),
            **shown,
        )
    else:
        bound(st.text_input, key, "" if value is None else str(value), lambda new: save(typed(new)), **shown)


def typed(text: str) -> Any:
    """A number or a truth value where the text is one, and None where it is empty."""
    if text.strip().lower() in ("true", "false"):
        return text.strip().lower() == "true"
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text.strip() or None
