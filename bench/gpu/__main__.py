"""Check and time the CUDA backend. Each part ends within 10 minutes on a GPU host.

    python -m bench.gpu PART SMALL LARGE -o DIR [--only STAGE ...] [--commit ID] [--emulate]
    python -m bench.gpu faults [--emulate]
    python -m bench.gpu host FILES --emulate

SMALL holds HAM10000's files and LARGE those of ISIC 2020, 24 MP among them; both are repeated to
any count. Each stage is a process with a time limit, so one that fails does not stop the others.
DIR gets PART.json with the results, and PART.log.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from bench.gpu import faults, host
from bench.gpu.machine import commit, hardware
from bench.gpu.setup import Setup
from bench.gpu.stages import PARTS, STAGES, WARM_UP

COMMANDS = {"faults": faults.main, "host": host.main}


def run_stage(stage, options, log):
    """Its result comes in a file, since the libraries print what they like."""
    answer = options.output / f".{stage}.json"
    answer.unlink(missing_ok=True)
    command = [sys.executable, "-u", "-m", "bench.gpu", *sys.argv[1:], "--stage", stage, answer]
    print(f"== {stage}", file=log, flush=True)
    process = subprocess.Popen(command, stdout=log, stderr=log, process_group=0)
    try:
        status = process.wait(None if options.emulate else STAGES[stage][1])
    except subprocess.TimeoutExpired:
        return {"failed": f"not done within {STAGES[stage][1]} s"}
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # its children too, or they spoil later timings
        process.wait()
    if status:
        return {"failed": f"ended with status {status}"}
    result = json.loads(answer.read_text())
    answer.unlink()
    return result


def main():
    if sys.argv[1:] and sys.argv[1] in COMMANDS:
        return COMMANDS[sys.argv[1]](sys.argv[2:])
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("small", type=Path)
    parser.add_argument("large", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--only", nargs="+", metavar="STAGE", help="of the part's stages")
    parser.add_argument("--commit", help="needed in a copy without its git history")
    parser.add_argument("--emulate", action="store_true", help="rehearse; timings mean nothing")
    parser.add_argument("--stage", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.stage:
        stage, answer = options.stage
        setup = Setup({"small": options.small, "large": options.large}, options.emulate)
        setup.install()
        Path(answer).write_text(json.dumps(STAGES[stage][0](setup)))
        return 0

    stages = options.only or list(PARTS[options.part])
    if not set(stages) <= set(PARTS[options.part]):
        parser.error(f"The stages of {options.part} are {', '.join(PARTS[options.part])}.")
    if not (version := options.commit or commit()):
        parser.error("This copy has no git history. Name its commit with --commit.")
    results = {}
    run = {"commit": version, "emulated": options.emulate, "hardware": hardware()}
    options.output.mkdir(parents=True, exist_ok=True)
    with (options.output / f"{options.part}.log").open("w") as log:
        for stage in [*WARM_UP, *stages]:
            started = time.perf_counter()
            results[stage] = run_stage(stage, options, log)
            verdict = results[stage].get("failed", "done")
            print(f"{stage}: {verdict} ({time.perf_counter() - started:.0f} s)", flush=True)
            saved = json.dumps(run | {"stages": results}, indent=1)
            (options.output / f"{options.part}.json").write_text(saved)
    print(saved)
    return int(any("failed" in result for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
