"""Tasks as the service and the command line offer them, all worked out from each task's function."""
