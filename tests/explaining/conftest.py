from tests.generating.conftest import workspace

__all__ = ["workspace"]
