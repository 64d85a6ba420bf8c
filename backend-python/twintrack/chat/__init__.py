"""The chat layer, and the only home of Agno and the openai SDK."""
