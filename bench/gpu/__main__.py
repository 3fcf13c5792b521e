"""Check and time the CUDA backend, within 8 minutes on a GPU host.

    python -m bench.gpu IMAGES -o DIR [--only STAGE ...] [--emulate]

IMAGES is a folder of JPEG files, repeated to any count. Each stage is a process of its own with
a time limit, so one that fails does not stop the others. DIR gets results.json, results.md,
chart.png and the log. --emulate tries the flow on the emulator: its timings mean nothing.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from bench.gpu import checks, kernels, rates, replay, tables, versus_peer
from bench.gpu.setup import Setup

# The stages, and the seconds that each may take.
STAGES = {
    "tests": (checks.gpu_tests, 100),
    "sanitizer": (checks.sanitizers, 45),
    "kernels": (kernels.profile, 25),
    "decoded": (rates.decoded, 55),
    "files": (rates.files, 70),
    "peer": (versus_peer.compare, 45),
    "host": (replay.host_share, 35),
    "scaling": (rates.scaling, 100),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("images", type=Path)
parser.add_argument("-o", "--output", type=Path, required=True)
parser.add_argument("--only", nargs="+", choices=STAGES, default=list(STAGES))
parser.add_argument("--emulate", action="store_true")
parser.add_argument("--stage", help=argparse.SUPPRESS)
options = parser.parse_args()

if options.stage:
    print(json.dumps(STAGES[options.stage][0](Setup(options.images, options.emulate))))
    sys.exit()

options.output.mkdir(parents=True, exist_ok=True)
results = {}
with (options.output / "log.txt").open("w") as log:
    for stage in options.only:
        command = [sys.executable, "-m", "bench.gpu", *sys.argv[1:], "--stage", stage]
        limit, started = None if options.emulate else STAGES[stage][1], time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, process_group=0)
        try:
            printed, _ = process.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # its children too, or they spoil later timings
        if process.wait():
            results[stage] = {"failed": f"status {process.returncode}; see log.txt"}
        else:
            results[stage] = json.loads(printed.splitlines()[-1])
        print(f"{stage}: {time.perf_counter() - started:.0f} s", flush=True)
        (options.output / "results.json").write_text(json.dumps(results, indent=1))
text = tables.write(results, options.output)
print(text)
sys.exit(any("failed" in result for result in results.values()))
