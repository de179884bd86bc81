collect_ignore = ["stored"]  # its generated tests run in a copy
