"""Agents on any model: tools, the loop, and the trace. It is handed its models."""
