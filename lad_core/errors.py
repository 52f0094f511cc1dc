"""The one exception that is the user's to fix."""

OUT_OF_MEMORY = "There is not enough memory for this; use fewer rows, or ignore some columns."


class LadError(ValueError):
    """A mistake in the input. The message names the cause and the remedy, and is shown as it is."""
