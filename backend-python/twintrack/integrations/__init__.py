"""Track two inside other frameworks: `agno`, `langchain` and `pydantic_ai`. Each loads its framework when imported."""
