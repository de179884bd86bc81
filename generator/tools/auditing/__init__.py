"""``audit paddle``: ask the installed Paddle's C++ rules, and let the verifier judge."""
