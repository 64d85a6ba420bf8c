"""A task for every chat in a file, with the results in another."""
