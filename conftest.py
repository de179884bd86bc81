"""pytest names generated/tests by its path; let those tests use the catalogue that ships."""

import importlib
import sys

sys.modules["generated"] = importlib.import_module("spmd.generated")
