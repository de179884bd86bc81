"""Fit notations to the calls that were observed.

One notation for some calls (``notations``) is made of:

    schemes       how to name a varying number of dimensions
    labels        a term for each operand, from the shapes
    splits        which factors can be split, by trial; ``compounds`` finds more
    linearity     which partial inputs pass through, by trial
    sizes         the sizes that no input gives, as ``formulas``

A whole body (``fitter``) has a notation for each of its ``branches``, and the loosest of
the ``restrictions`` under which those stay right.
"""
