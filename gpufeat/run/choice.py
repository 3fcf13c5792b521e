"""Which runner takes a job."""

from typing import Any

from gpufeat.run.cluster import ClusterRunner
from gpufeat.run.processes import ProcessRunner
from gpufeat.run.runner import Job, Runner


def start_runner(job: Job, client: Any = None) -> Runner:
    return ProcessRunner(job) if client is None else ClusterRunner(job, client)
