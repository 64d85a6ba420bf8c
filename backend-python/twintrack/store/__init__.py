"""The only home of SQLAlchemy: stored spaces, the call log and the agent's SQL tools.

Nothing is imported here, so that `errors` and `records` can be used without loading it.
"""
