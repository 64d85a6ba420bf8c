"""Normalization and plain-text reading of titles, emoji, questions and tips."""
