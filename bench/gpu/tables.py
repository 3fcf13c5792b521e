"""A run's results as the manual's tables and chart."""

from collections import Counter

KINDS = {"small": "HAM10000", "large": "ISIC 2020"}
CHART = "images/gpu_against_cpu.png"


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def _job(name):
    kind, recipe = name.split()
    return f"{KINDS[kind]}, `{recipe}`"


def _checks(*results):
    rows = [row for result in results if result for row in result["checks"].items()]
    return _table(["Check", "Result"], rows)


def _files(gpu, gpu_on_few, cpu, cpu_on_one):
    def cores(result):
        return f"{result['cores']} core{'s' * (result['cores'] > 1)}"

    def steady(result, job):
        return result["jobs"][job]["steady"]

    runs = [("GPU", gpu), ("GPU", gpu_on_few), ("CPU", cpu), ("CPU", cpu_on_one)]
    runs = [(f"{name}, {cores(result)}", result) for name, result in runs if result]
    jobs = list(runs[0][1]["jobs"])
    rows = [
        [name, *("{steady:,.0f} ({whole:,.0f})".format(**result["jobs"][job]) for job in jobs)]
        for name, result in runs
    ]
    for name, top, bottom in [
        ("GPU against CPU", gpu, cpu),
        ("GPU, {} against {}", gpu_on_few, gpu),
        ("CPU, {} against {}", cpu, cpu_on_one),
    ]:
        if top and bottom:
            ratios = (f"{steady(top, job) / steady(bottom, job):.2f}×" for job in jobs)
            rows.append([name.format(cores(top), cores(bottom)), *ratios])
    return f"""\
The files are repeated, so they come from the page cache and no disk is timed. A whole run, in
brackets, includes finding them, hashes, checkpoints and the table, but not the start of Python and
CUDA. The steady rate leaves out its first fifth. The CPU backend uses its processes, as it does by
default.

{_table(["Files/s", *map(_job, jobs)], rows)}"""


def _nvjpeg(result):
    rows = []
    for kind, row in result["rows"].items():
        ours, theirs = (max(row[side].values()) for side in ("ours", "nvjpeg"))
        figures = f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}×"
        rows.append([KINDS[kind], *figures, f"{row['mean_levels_apart']:.2f}"])
    headings = [
        "Files/s",
        "gpufeat",
        "nvImageCodec",
        "Ratio",
        "Mean difference in levels, at worst",
    ]
    return f"""\
From files in the page cache to scaled pixels on the device, for upright files that our kernels
take. nvImageCodec decodes batches, with a decoder for each thread, and torch resizes.
Each side has its best number of threads and batch size.

{_table(headings, rows)}"""


def _peer(result):
    rows = []
    for name, row in result["rows"].items():
        ours, (batch, theirs) = row["ours"], max(row["peer_by_batch"].items(), key=lambda b: b[1])
        rows.append([name, f"{ours:,.0f}", f"{theirs:,.1f}", batch, f"{ours / theirs:,.1f}×"])
    return f"""\
The peer, `bench/gpu/peer.py`, computes the same values from decoded images with CuPy and cuCIM. It
takes batches, stacks their thresholds into one call, and follows only the front of a fire. Neither
side cleans.

{_table(["Images/s", "gpufeat", "Peer", "Its best batch", "Ratio"], rows)}"""


def _decoded(result):
    rows = [(f"`{recipe}`", f"{rate:,.0f}") for recipe, rate in result["recipes"].items()]
    table = _table(["600×450 in host memory", "Images/s"], rows)
    return f"With cleaning, and transfers included.\n\n{table}"


def _kernels(result):
    jobs, speeds = result["jobs"], result["bytes_per_us"]
    card, bus = speeds["card"] / 1e6, speeds["bus"] / 1e3
    took, floor = ({job: Counter() for job in jobs} for _ in range(2))
    for job, found in jobs.items():
        for kernel in found["kernels"]:
            for stage in (kernel["stage"], "All"):
                took[job][stage] += kernel["us"]
                floor[job][stage] += kernel["floor_us"]
    stages = [stage for stage, _ in sum(took.values(), Counter()).most_common() if stage != "All"]
    rows = [
        [stage, *(f"{took[job][stage]:.1f} ({floor[job][stage]:.1f})" for job in jobs)]
        for stage in [*stages, "All"]
    ]
    for work in ("loading", "describing"):
        rows.append([f"The host, {work}", *(f"{j['host_us'][work]:.0f}" for j in jobs.values())])
    return f"""\
One batch of files on one lane, by the kernels' source file. The floor, in brackets, is the time to
move the arguments' bytes once: at the {card:.1f} TB/s that a copy reached, or {bus:.0f} GB/s for
transfers. It is loose for Huffman streams, fires and union-find, which are chains of dependent
steps. CuPy's elementwise operations are not counted. The host's rows are CPU time. The results'
file lists every kernel.

{_table(["µs an image (floor)", *map(_job, jobs)], rows)}"""


def _scaling(_):
    return f"The CPU backend runs on threads here.\n\n![GPU against CPU]({CHART})"


def draw_chart(result, path):
    from matplotlib.figure import Figure

    figure = Figure((9, 3.4), layout="constrained")
    labels = {"by_count": "images in one call (600×450)", "by_size": "pixels in each image"}
    for axes, (key, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        axes.loglog(list(map(int, result[key])), list(result[key].values()), "o-")
        axes.set(xlabel=label, ylabel="images/s, recipe full")
        axes.legend(["GPU", "CPU, all cores"])
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=100)


# Each title's writer, and the stages whose results it takes.
SECTIONS = {
    "Checks": (_checks, "tests decoder tables small_pool dask sanitizers"),
    "JPEG files to Parquet": (_files, "gpu_files gpu_files_4_cores cpu_files cpu_files_1_core"),
    "Against nvImageCodec": (_nvjpeg, "nvjpeg"),
    "Against cuCIM and `cupyx`": (_peer, "peer"),
    "Decoded images": (_decoded, "decoded"),
    "By the number and size of images": (_scaling, "scaling"),
    "Where the time goes": (_kernels, "kernels"),
}


def sections(run):
    """A stage that failed gives no figure: only its reason, and what its checks found."""
    host, results = run["hardware"], run["stages"]
    libraries = ", ".join(f"{name} {version}" for name, version in host["libraries"].items())
    card = "; ".join(host["gpus"])
    texts = [
        "**A rehearsal on the emulator. Its timings mean nothing.**"
        if run["emulated"]
        else f"Measured at commit {run['commit']}, on {card}, with {host['cores']} cores of "
        f"{host['cpu']}.\n{libraries}."
    ]
    for title, (write, names) in SECTIONS.items():
        found = {name: results.get(name, {}) for name in names.split()}
        shown = [None if "failed" in r and "checks" not in r else r for r in found.values()]
        parts = [write(*shown)] if any(shown) else []
        parts += [f"**Failed:** `{n}`: {r['failed']}." for n, r in found.items() if "failed" in r]
        if parts:
            texts += [f"### {title}", *parts]
    return "\n\n".join(texts) + "\n"
