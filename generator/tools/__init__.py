"""The commands that work on a project's rules. Generation imports none of them."""
