"""What follows when a GPU fails or differs from the CPU: the work is done again, a step down.

A sample cannot tell which of the earlier rows are wrong too. So the engine raises `DeviceFault`,
the caller drops all that the GPU has made, and `with_fallback` begins again on a safer route.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import replace

from gpufeat.errors import GpufeatError, on_command_line, option
from gpufeat.run.runner import Job, Route


class DeviceFault(GpufeatError):
    """Nothing that this run has had from a GPU can be trusted."""

    def __init__(self, reason: str, next_route: Route) -> None:
        super().__init__(reason, next_route)  # both, so that it can be pickled
        self.reason, self.next_route = reason, next_route

    def __str__(self) -> str:
        return (
            f"{self.reason}. The GPU's results were discarded. Use {option('--backend', 'cpu')}, "
            "and please report this with the output of `gpufeat doctor`."
        )


def warn(message: str) -> None:
    if on_command_line():
        print(message, file=sys.stderr)
    else:
        warnings.warn(message, RuntimeWarning, stacklevel=1)


def with_fallback[T](job: Job, attempt: Callable[[Job], T], say: Callable[[str], None] = warn) -> T:
    """The result of the first `attempt` that ends without a fault. Only "auto" leaves the GPU."""
    while True:
        try:
            return attempt(job)
        except DeviceFault as fault:
            route = fault.next_route
            if route >= job.route or (route is Route.CPU and job.backend != "auto"):
                raise
            way = "on the CPU" if route is Route.CPU else "with the host decoding the images"
            say(
                f"{fault.reason}. The GPU's results were discarded, and the run starts again "
                f"{way}, which is slower. Tables that this GPU made earlier may be wrong too. "
                "Please report this with the output of `gpufeat doctor`."
            )
            job = replace(job, route=route)
