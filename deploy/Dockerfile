# From the repository's root: docker build -f deploy/Dockerfile -t nearbound .

ARG BASE=debian:12-slim

FROM ${BASE} AS build
COPY packages/build.txt /src/packages/
RUN apt-get update \
 && xargs -a /src/packages/build.txt apt-get install -y --no-install-recommends dpkg-dev file
COPY . /src
RUN cmake -S /src -B /build -G Ninja -DNEARBOUND_TESTS=OFF \
 && cmake --build /build --parallel "$(nproc)" \
 && cpack --config /build/CPackConfig.cmake -B /packages

FROM ${BASE}
# The package names the libraries that the program needs.
RUN --mount=type=bind,from=build,source=/packages,target=/packages \
    apt-get update \
 && apt-get install -y --no-install-recommends /packages/nearbound_*.deb \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --no-log-init --shell /usr/sbin/nologin --home-dir /var/lib/nearbound nearbound \
 && install -d -o nearbound -g nearbound -m 700 /var/lib/nearbound

# By number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /var/lib/nearbound
VOLUME /var/lib/nearbound
# On these addresses the server refuses to start until it is given keys.
ENV NEARBOUND_LISTEN=0.0.0.0:7700 NEARBOUND_HTTP=0.0.0.0:7701 NEARBOUND_DATA=/var/lib/nearbound
# With PostgreSQL, the indexes lie there as temporary files.
ENV TMPDIR=/var/lib/nearbound
EXPOSE 7700 7701
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m CMD ["nearbound", "health"]
ENTRYPOINT ["nearbound"]
CMD ["serve"]
