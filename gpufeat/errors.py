"""The errors that users are meant to read."""


class GpufeatError(ValueError):
    """The job cannot run as asked. The message names the cause and the next step."""


def install_command(extra: str) -> str:
    """pip keeps the gpufeat that is installed, and adds the extra's packages."""
    return f'pip install "gpufeat[{extra}]"'
