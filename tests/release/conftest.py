collect_ignore = ["stored", "stored_7d86b2c"]  # their generated tests run in a copy
