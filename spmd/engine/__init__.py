"""From a notation to placements. Internal: nothing here is promised.

grammar -> layout -> plan (with gradient) -> problem -> policy (with cost).
Only a problem knows sizes, so the stages before it are cached across shapes.
"""
