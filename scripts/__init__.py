"""Tools for working on twintrack itself."""
