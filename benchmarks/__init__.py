"""twintrack beside its peers, on loopback. One module a measure; docs/benchmarks.md gives the methods."""

import os

# Set before any peer is imported: nothing is reported anywhere, and the caller's own settings change no figure.
for name in list(os.environ):
    if name.upper().startswith(("TWINTRACK_", "OPENAI_", "LANGCHAIN_", "LANGSMITH_", "LOGFIRE_", "BOUNDARY_", "OTEL_")):
        del os.environ[name]
os.environ.update(
    AGNO_TELEMETRY="false",
    LANGSMITH_TRACING="false",
    DO_NOT_TRACK="1",
    BAML_LOG="off",
    BAML_INTERNAL_LOG="off",
    no_proxy="127.0.0.1",
)
os.environ["RUST_BACKTRACE"] = "0"  # Or each of BAML's refusals would pay for a stack trace.
