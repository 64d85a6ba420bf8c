"""Stage three: a candidate made to fit a schema, without losing or inventing anything. Nothing here knows a notation."""
