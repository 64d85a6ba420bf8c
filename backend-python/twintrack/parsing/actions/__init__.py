"""An agent's tool calls, read with the same stages as any other reply."""
