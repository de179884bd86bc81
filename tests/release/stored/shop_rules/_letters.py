from spmd import letters, normalize_axis


def term(x):
    return letters(normalize_axis(-1, x.ndim) + 1)
