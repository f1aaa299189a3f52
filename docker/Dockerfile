# docker build --file docker/Dockerfile --target cpu|cuda|rocm|satellite --tag localhost/nookvox:TARGET .
ARG BASE=debian:trixie-slim
ARG ROCM_BASE=rocm/dev-ubuntu-24.04:7.2.4-complete

FROM ${BASE} AS wheel
WORKDIR /source
COPY requirements/build.txt requirements/
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /build \
    && /build/bin/pip install --no-cache-dir --require-hashes --requirement requirements/build.txt
COPY pyproject.toml README.md LICENSE ./
COPY satellite satellite
COPY services services
RUN /build/bin/hatchling build --target wheel --directory /wheel


FROM ${BASE} AS satellite
COPY docker/prepare.sh requirements/build.txt requirements/satellite.txt /opt/sources/
RUN sh /opt/sources/prepare.sh satellite
COPY --from=wheel /wheel /opt/sources/
RUN /opt/nookvox/bin/pip install --no-cache-dir --no-index /opt/sources/*.whl
ENV PATH=/opt/nookvox/bin:$PATH \
    XDG_CONFIG_HOME=/etc XDG_CACHE_HOME=/data/cache NOOKVOX_DATA_DIR=/data \
    NOOKVOX_SATELLITE__URI=tcp://0.0.0.0:10700
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 6053
EXPOSE 10700
HEALTHCHECK --timeout=30s --start-period=2m CMD ["sh", "-c", "exec nookvox health \"$NOOKVOX_SATELLITE__URI\""]
ENTRYPOINT ["tini", "-s", "--", "nookvox"]
CMD ["run", "satellite", "web"]


# AMD's image brings the system's ROCm 7.2, and its own Python.
FROM ${ROCM_BASE} AS rocm
COPY docker/prepare.sh requirements/services.txt /opt/sources/
RUN sh /opt/sources/prepare.sh services
COPY --from=wheel /wheel /opt/sources/
RUN /opt/nookvox/bin/pip install --no-cache-dir --no-index /opt/sources/*.whl \
    && /opt/nookvox/bin/nookvox builds install rocm --data-dir /opt/nookvox/share/nookvox
ENV PATH=/opt/nookvox/bin:$PATH HOME=/data \
    XDG_CONFIG_HOME=/etc XDG_CACHE_HOME=/data/cache NOOKVOX_DATA_DIR=/data \
    NOOKVOX_WAKE__URI=tcp://0.0.0.0:10300 NOOKVOX_ASR__URI=tcp://0.0.0.0:10300 NOOKVOX_TTS__URI=tcp://0.0.0.0:10300
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 10300
HEALTHCHECK --timeout=30s --start-period=30m CMD ["sh", "-c", "exec nookvox health \"$NOOKVOX_ASR__URI\""]
ENTRYPOINT ["tini", "-s", "--", "nookvox"]
CMD ["run", "wake", "asr", "tts", "web"]


FROM ${BASE} AS services
COPY docker/prepare.sh requirements/services.txt /opt/sources/
RUN sh /opt/sources/prepare.sh services
COPY --from=wheel /wheel /opt/sources/
RUN /opt/nookvox/bin/pip install --no-cache-dir --no-index /opt/sources/*.whl
ENV PATH=/opt/nookvox/bin:$PATH \
    XDG_CONFIG_HOME=/etc XDG_CACHE_HOME=/data/cache NOOKVOX_DATA_DIR=/data \
    NOOKVOX_WAKE__URI=tcp://0.0.0.0:10300 NOOKVOX_ASR__URI=tcp://0.0.0.0:10300 NOOKVOX_TTS__URI=tcp://0.0.0.0:10300
WORKDIR /data
VOLUME /data
EXPOSE 10300
# The first start downloads the models.
HEALTHCHECK --timeout=30s --start-period=30m CMD ["sh", "-c", "exec nookvox health \"$NOOKVOX_ASR__URI\""]
ENTRYPOINT ["tini", "-s", "--", "nookvox"]
CMD ["run", "wake", "asr", "tts", "web"]


# The build brings cuBLAS, and the NVIDIA Container Toolkit the host's driver, so NVIDIA's images are not needed.
FROM services AS cuda
RUN nookvox builds install cuda --data-dir /opt/nookvox/share/nookvox
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000:1000


# Last, which makes it the default.
FROM services AS cpu
USER 1000:1000
