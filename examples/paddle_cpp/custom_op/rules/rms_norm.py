"""The one hand-written description, which serves the op and its gradient."""

from spmd import Notation, TensorSpec, notation, rule


@rule("MyRmsNormInferSpmd", "MyRmsNormGradInferSpmd")
def rms_norm(x: TensorSpec, weight: TensorSpec, /) -> Notation:
    """Each row is scaled by its own norm, so it stays whole."""
    return notation("...h,h->...h", whole="h")
