# From the repository's root: docker build -f deploy/Dockerfile -t recibo:0.2.0 .
ARG BASE=debian:12-slim

FROM $BASE AS system
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 tini \
    && rm -rf /var/lib/apt/lists/*

FROM system AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv
WORKDIR /source
COPY pyproject.toml hatch_build.py README.md ./
COPY recibo recibo
COPY dashboard dashboard
COPY ingest ingest
COPY templates templates
COPY static static
RUN python3 -m venv /opt/recibo && /opt/recibo/bin/pip install --no-cache-dir .

FROM system
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/recibo recibo
COPY --from=build /opt/recibo /opt/recibo
ENV PATH=/opt/recibo/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# Modules of handlers may lie here.
WORKDIR /var/lib/recibo
EXPOSE 8000
# tini reaps the processes that handlers leave behind.
ENTRYPOINT ["tini", "--", "recibo"]
CMD ["web", "--host", "0.0.0.0"]
