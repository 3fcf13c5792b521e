from tests.run.conftest import run

__all__ = ["run"]
