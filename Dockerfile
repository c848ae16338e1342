# Any Debian-like image with Python 3.11 or newer, and its venv module, will do.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
# Dependencies come first, so that a change to the code reuses their layer.
COPY requirements/runtime.txt requirements/
RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install --requirement requirements/runtime.txt
COPY . .
# Any of notify, sqs and beanstalkd, with commas between. dev.txt only pins their versions.
ARG EXTRAS=all
RUN /opt/venv/bin/pip install --constraint requirements/dev.txt ".[${EXTRAS}]" \
    && /opt/venv/bin/pip uninstall --yes pip setuptools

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
# The config may turn on TLS. Its certificate will not name this address, and nothing secret is sent.
HEALTHCHECK --timeout=5s CMD for scheme in http https; do python3 -W ignore -c "import sys, urllib3; \
sys.exit(urllib3.PoolManager(cert_reqs='NONE', retries=False).request('GET', sys.argv[1]).status != 200)" \
"$scheme://127.0.0.1:${LQE_LISTEN##*:}/-/healthy" && exit; done; exit 1
ENTRYPOINT ["laravel-queue-exporter"]
CMD ["serve"]
