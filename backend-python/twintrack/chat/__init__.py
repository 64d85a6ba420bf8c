"""One request to one model: how it is written and sent, what the model takes, and how the model is doing."""
