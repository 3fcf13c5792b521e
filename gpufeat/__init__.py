"""Explainable dermoscopy descriptors and honest melanoma evaluation. For research only."""

import lazy_loader

__version__ = "0.4.0.dev0"

# The public names are in __init__.pyi. Each is imported on first use, so that `gpufeat --help`
# does not wait for pandas or scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
