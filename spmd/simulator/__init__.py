"""Run a kernel on a simulated mesh of numpy arrays. Verify, the audit and discovery use it.

1. ``sample``, ``data``: a call of an op, with recipes for its tensors, and its kernel.
2. ``ground_truth``: draw the data and run the kernel on the whole tensors, giving a ``case``.
3. ``layout``, ``shares``: say which piece, and which share of it, each device holds.
4. ``simulation``, ``execution``: run the kernel on each device, through one of ``backends``.
   Slices, halos and merges are ``exchanges`` around that.
5. ``recombination``: put the outputs together, and compare them under the ``tolerance``.
   A small difference may be ``rounding``, and random outputs have a ``distribution``.

``validation`` takes those steps for one answer, and ``backward`` for its gradient::

    simulation = Simulation(sample, draw(sample, seed=[0]))
    mismatch = validate(simulation, answer)    # None if the answer holds

Kernels may crash or hang, so clients do this through a ``runner``, in ``workers``.
"""
