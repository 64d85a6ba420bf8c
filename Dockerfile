FROM python:3.11-slim AS build
# Add "local" for the embedded models.
ARG EXTRAS=postgres
WORKDIR /source
COPY . .
RUN python -m venv /opt/twintrack && /opt/twintrack/bin/pip install --no-cache-dir -c requirements.txt ".[${EXTRAS}]"

FROM python:3.11-slim
# The embedded models' runtime needs libgomp.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 twintrack
COPY --from=build /opt/twintrack /opt/twintrack
ENV PATH="/opt/twintrack/bin:${PATH}" PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/twintrack
EXPOSE 3001
# http.client, since urllib would send the probe to any HTTP_PROXY.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 3001, timeout=4); c.request('GET', '/api/health'); exit(c.getresponse().status != 200)"]
# It refuses this host until TWINTRACK_TOKENS is set.
CMD ["twintrack", "serve", "--host", "0.0.0.0", "--port", "3001"]
