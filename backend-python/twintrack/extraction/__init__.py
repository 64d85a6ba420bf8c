"""Values that are in a text. It is easier to check one than to find one, so the model finds, and this checks."""
