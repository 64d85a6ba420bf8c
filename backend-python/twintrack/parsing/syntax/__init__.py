"""Stage two: the values that a text may hold, in any notation. Nothing here knows a schema."""
