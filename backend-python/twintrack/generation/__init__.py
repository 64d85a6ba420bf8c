"""The way of a request, written once: attempts, the deadline, the choice of track. It is handed its models."""
