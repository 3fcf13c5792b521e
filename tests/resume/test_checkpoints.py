from tests.extraction.test_checkpoints import SETTINGS  # noqa: F401
