"""The one exception that is the user's to fix."""

OUT_OF_MEMORY = "There is not enough memory for this; use fewer rows, or ignore some columns."


class LadError(ValueError):
    """A mistake in the input. The message names the cause and the remedy, and is shown as it is."""


class BadValue(LadError):
    """A mistake in one key of a spec. `on_form` says it with the title that the key has in the dashboard."""

    def __init__(self, message: str, key: str = "", on_form: str = "") -> None:
        super().__init__(message)
        self.key, self.on_form = key, on_form
