"""python -m bench TOPIC [TRIAL] [OPTIONS]. A topic's --help lists its trials."""

import sys
from importlib import import_module

TOPICS = {
    "speed": "The CPU backend against the baseline, and against another checkout",
    "peers": "gpufeat against mahotas, CleanVision and imagededup",
    "commands": "Every command, on the command line and in Python, as its input grows",
    "accuracy": "Melanoma figures within archives and across them",
    "segmentation": "Outlines against experts' masks, and hair removal",
    "matching": "Repeated lesions and altered copies",
    "outliers": "Which pictures get no score",
    "simulations": "The coverage of intervals, and false findings",
    "gpu": "Everything that is measured on a GPU",
    "jpeg": "The JPEG kernels against the library, pixel by pixel",
}


def main() -> int | None:
    topic = "".join(sys.argv[1:2])
    if topic not in TOPICS:
        print(__doc__, "", *(f"  {name:14}{about}" for name, about in TOPICS.items()), sep="\n")
        return 0 if topic in ("", "-h", "--help") else 2
    sys.argv[:2] = [f"python -m bench {topic}"]
    return import_module("bench.gpu.__main__" if topic == "gpu" else f"bench.{topic}").main()


if __name__ == "__main__":
    sys.exit(main())
