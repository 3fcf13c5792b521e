"""Keep a run's results in place of the last, and write the manual's tables from them.

python -m bench.gpu.publish DIR/*.json    the parts of one run; a later file's stage wins
python -m bench.gpu.publish               only write the tables again
"""

import json
import sys
from pathlib import Path

from bench.gpu import tables
from bench.gpu.stages import STAGES, WARM_UP

ROOT = Path(__file__).parents[2]
RESULTS, MANUAL = "bench/results/gpu.json", "docs/benchmarks.md"
BEGIN, END = "<!-- bench.gpu.publish writes from here -->\n", "<!-- to here -->\n"


def merged(parts):
    first = parts[0]
    if any(part["emulated"] for part in parts):
        sys.exit("A rehearsal on the emulator is no result.")
    if first["commit"].endswith("-dirty"):
        sys.exit("The run had uncommitted changes. Commit them, and run it again.")
    for key in ("commit", "hardware"):
        if others := [part[key] for part in parts if part[key] != first[key]]:
            sys.exit(f"The parts differ in their {key}: {first[key]} and {others[0]}.")
    stages = {name: result for part in parts for name, result in part["stages"].items()}
    return first | {"stages": {name: stages[name] for name in stages if name not in WARM_UP}}


def publish(files, root=ROOT):
    results, manual = root / RESULTS, root / MANUAL
    run = merged([json.loads(Path(file).read_text()) for file in files or [results]])
    text = tables.sections(run)
    if missing := [f"`{name}`" for name in STAGES if name not in run["stages"] | WARM_UP]:
        text += f"\n**Stages not run:** {', '.join(missing)}.\n"
    before, rest = manual.read_text("utf-8").split(BEGIN)
    results.parent.mkdir(exist_ok=True)
    results.write_text(json.dumps(run, indent=1) + "\n")
    manual.write_text(f"{before}{BEGIN}\n{text}\n{END}{rest.split(END)[1]}", "utf-8")
    chart = manual.parent / tables.CHART
    if tables.CHART in text:
        tables.draw_chart(run["stages"]["scaling"], chart)
    else:
        chart.unlink(missing_ok=True)


if __name__ == "__main__":
    publish(sys.argv[1:])
    print(f"Wrote {RESULTS} and {MANUAL}. Bring the README's figures into line with them.")
