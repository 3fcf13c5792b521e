"""The errors that users are meant to read."""


class GpufeatError(ValueError):
    """The job cannot run as asked. The message names the cause and the next step."""
