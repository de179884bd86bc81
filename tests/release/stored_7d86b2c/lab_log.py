"""The ops that were called, as the stub template logs them."""

CALLED = []
