"""A module per command, each with ``configure(parser)`` and ``run(args, config)``."""
