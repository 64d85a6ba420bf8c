"""The way of a request, for tasks, plain chat and agents alike. Begin with `loop`."""
