# Any Debian-like image with Python 3.11 or newer, and its venv module, will do.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
# Dependencies come first, so that a change to the code reuses their layer.
COPY requirements/runtime.txt requirements/
RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install --requirement requirements/runtime.txt
COPY . .
RUN /opt/venv/bin/pip install --no-deps . && /opt/venv/bin/pip uninstall --yes pip setuptools

FROM ${BASE_IMAGE}
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH \
    LQE_LISTEN=0.0.0.0:19727 \
    LQE_STATE_DIR=/var/lib/laravel-queue-exporter
RUN install --directory --owner=65534 --group=65534 "$LQE_STATE_DIR"
# By number, so that Kubernetes can verify runAsNonRoot.
USER 65534:65534
VOLUME /var/lib/laravel-queue-exporter
EXPOSE 19727
HEALTHCHECK --timeout=5s CMD ["python3", "-c", "import http.client, os, sys; \
daemon = http.client.HTTPConnection('127.0.0.1', os.environ['LQE_LISTEN'].rpartition(':')[2]); \
daemon.request('GET', '/-/healthy'); \
sys.exit(daemon.getresponse().status != 200)"]
ENTRYPOINT ["laravel-queue-exporter"]
CMD ["serve"]
