import pytest
import yaml

from spmd.generator.reader import document


@pytest.fixture(params=["CBaseLoader", "BaseLoader"])
def each_loader(request, monkeypatch):
    """Run a test with libyaml, and as on a machine that lacks it."""
    if not hasattr(yaml, request.param):
        pytest.skip("PyYAML was built without libyaml")
    monkeypatch.setattr(document, "Loader", getattr(yaml, request.param))
