from tests.generating.conftest import workspace  # noqa: F401
