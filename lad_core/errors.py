"""The one exception that is the user's to fix."""


class LadError(ValueError):
    """A mistake in the input. The message names the cause and the remedy, and is shown as it is."""
