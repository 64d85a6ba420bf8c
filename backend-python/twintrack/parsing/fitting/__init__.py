"""Stage three: a candidate made to fit a schema, with nothing lost or invented. Nothing here knows a notation."""
