# It builds in the folder that script/build-addons assembles.
ARG BASE=debian:trixie-slim
FROM ${BASE}
COPY prepare.sh services.txt /opt/sources/
RUN sh /opt/sources/prepare.sh services
COPY *.whl /opt/sources/
RUN /opt/nookvox/bin/pip install --no-cache-dir --no-index /opt/sources/*.whl
ENV PATH=/opt/nookvox/bin:$PATH XDG_CONFIG_HOME=/etc XDG_CACHE_HOME=/data/cache
HEALTHCHECK --timeout=30s --start-period=30m CMD ["nookvox", "health", "tcp://127.0.0.1:10300"]
# Only root can read the options. It gives that up straight after.
CMD ["python", "-P", "-m", "nookvox.hosting.addon", "services", "--user", "nookvox"]
