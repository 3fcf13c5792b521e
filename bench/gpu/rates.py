"""Images a second from memory: by recipe, and by the number and size of images."""

from bench.gpu.setup import with_failures
from gpufeat.diagnostics.timing import describe_all, images_per_second
from gpufeat.run.engine import Engine
from gpufeat.settings import RECIPES


def decoded(setup):
    samples, recipes, failures = setup.samples(), {}, []
    for recipe in RECIPES:
        gpu, cpu = setup.engine(recipe), Engine(setup.settings(recipe), "cpu")
        if describe_all(gpu, samples).tobytes() != describe_all(cpu, samples).tobytes():
            failures.append(f"{recipe} differs from the CPU's")
        recipes[recipe] = images_per_second(gpu, samples, setup.scale(2.5, 0))
    return with_failures({"recipes": recipes}, failures)


def scaling(setup):
    """`full` on both backends: one call on a number of images, and the steady rate by size."""
    gpu, cpu = setup.engine("full"), Engine(setup.settings("full"), "cpu")
    results = {"by_count": {}, "by_size": {}}
    for count in setup.scale((1, 4, 16, 64, 256, 1024), (1, 2)):
        samples = setup.samples(count)
        results["by_count"][count] = [images_per_second(e, samples, 0) for e in (gpu, cpu)]
    for size in setup.scale((200, 600, 1500, 3000, 5656), (40, 64)):
        samples = setup.samples(setup.scale(12 if size > 3000 else 16, 1), size)
        describe_all(gpu, samples)  # so that taking memory is not mistaken for a long run
        results["by_size"][samples[0].pixels.size // 3] = [
            images_per_second(engine, samples, setup.scale(1, 0)) for engine in (gpu, cpu)
        ]
    return results
