from gpufeat.extraction.table_file import extract_to_file  # noqa: F401
