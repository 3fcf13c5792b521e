"""The results as the manual's tables and chart."""


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def _checks(result, _):
    return _table(["Check", "Result"], result.items())


def _kernels(result, _):
    kruk, full = result["kruk2015"], result["full"]
    rows = [
        (name, f"{kruk['kernel_us'].get(name, [0])[0]:.1f}", f"{took:.1f}", f"{floor:.1f}")
        for name, (took, floor) in full["kernel_us"].items()
    ]
    sums = [
        sum(pair[k] for pair in r["kernel_us"].values())
        for r, k in ((kruk, 0), (full, 0), (full, 1))
    ]
    rows.append(("all", *(f"{value:.1f}" for value in sums)))
    floor = f"`full`: floor at {full['copy_tb_per_s']:.1f} TB/s"
    stages = [
        (stage, f"{kruk['stage_us'].get(stage, 0):.0f}", f"{us:.0f}")
        for stage, us in full["stage_us"].items()
    ]
    return "\n\n".join(
        [
            _table(["Kernel, µs an image", "`kruk2015`", "`full`", floor], rows),
            _table(["Stage on one lane, µs an image", "`kruk2015`", "`full`"], stages),
        ]
    )


def _decoded(result, _):
    first = result["full"]
    header = ["Images/s", first["device"], f"cpu, {first['cores']} cores", "Ratio", "Equal bits"]
    return _table(
        header,
        [
            (
                recipe,
                f"{r['gpu']:,.0f}",
                f"{r['cpu']:,.0f}",
                f"{r['gpu'] / r['cpu']:.1f}×",
                r["equal"],
            )
            for recipe, r in result.items()
        ],
    )


def _files(result, _):
    decoding = result["decoding"]["whole"]
    return _table(
        [f"{result['count']:,} JPEG files, images/s", "Steady", "Whole run"],
        [
            (
                name,
                *(
                    f"{result[name][k]:,.0f} ({result[name][k] / decoding:.0%})"
                    for k in ("steady", "whole")
                ),
            )
            for name in ("decoding", "kruk2015", "full")
        ],
    )


def _peer(result, _):
    return _table(
        ["Images/s", "gpufeat", "cuCIM peer", "Ratio", "Values agree"],
        [
            (
                name,
                f"{r['ours']:,.0f}",
                f"{r['peer']:,.1f}",
                f"{r['ours'] / r['peer']:,.1f}×",
                r["agree"],
            )
            for name, r in result.items()
        ],
    )


def _host(result, _):
    return _table(
        ["Host share, µs an image", "One thread", "Many threads"],
        [(recipe, *(f"{us:.0f}" for us in times.values())) for recipe, times in result.items()],
    )


def _scaling(result, folder):
    from matplotlib.figure import Figure

    figure = Figure((9, 3.4), layout="constrained")
    labels = {"by_count": "images in one call (600×450)", "by_size": "pixels in each image"}
    for axes, (key, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        axes.loglog(list(map(int, result[key])), list(result[key].values()), "o-")
        axes.set(xlabel=label, ylabel="images/s, recipe full")
        axes.legend(["GPU", "CPU, all cores"])
        axes.grid(alpha=0.3)
    figure.savefig(folder / "chart.png", dpi=100)
    return "![GPU against CPU](chart.png)"


WRITERS = {"tests": _checks, "sanitizer": _checks, "kernels": _kernels, "decoded": _decoded}
WRITERS |= {"files": _files, "peer": _peer, "host": _host, "scaling": _scaling}


def write(results, folder):
    sections = [
        f"## {stage}\n\n" + (result.get("failed") or WRITERS[stage](result, folder))
        for stage, result in results.items()
    ]
    text = "\n\n".join(sections) + "\n"
    (folder / "results.md").write_text(text, "utf-8")
    return text
