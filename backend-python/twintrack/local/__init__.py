"""The embedded default: two small models on llama.cpp, for use with no key and no server."""
