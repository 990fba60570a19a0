# From the checkout: docker build -f deploy/Dockerfile --build-arg KIND=cpu -t doorpost:cpu .
# KIND is cpu, gpu or demo. CUDA comes as wheels, so all three share one base.
FROM python:3.11.13-slim-bookworm AS base

FROM base AS build
ARG KIND=cpu
WORKDIR /source
COPY . .
RUN deploy/install.sh /opt/doorpost "$KIND"

FROM base
RUN useradd --uid 10001 --home-dir /data doorpost && install -d -o doorpost -m 700 /data
COPY --from=build /opt/doorpost /opt/doorpost
ENV PATH=/opt/doorpost/bin:$PATH \
    DOORPOST_DATA_DIR=/data \
    DOORPOST_HTTP__HOST=0.0.0.0 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8350
# With a certificate of its own, the container needs another check.
HEALTHCHECK --start-period=2m CMD ["python", "-c", "from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:8350/healthz', timeout=9)"]
ENTRYPOINT ["doorpost"]
CMD ["run"]
