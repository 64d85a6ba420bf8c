"""Agents on any model: tools, the loop, and the trace. The caller supplies the models."""
