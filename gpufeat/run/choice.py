"""Which runner takes a job."""

from typing import Any

from gpufeat.run.cluster import ClusterRunner
from gpufeat.run.runner import Job, Runner
from gpufeat.run.threads import ThreadRunner


def start_runner(job: Job, client: Any = None) -> Runner:
    return ThreadRunner(job) if client is None else ClusterRunner(job, client)
