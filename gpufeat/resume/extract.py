from gpufeat.extraction.extract import extract  # noqa: F401
