# docker buildx build --platform linux/amd64,linux/arm64 --tag plimsoll .
#
# The build stage runs on this machine's own architecture and cross-compiles, so nothing is emulated.

ARG BUILDER=rust:1.95-bookworm
# hadolint ignore=DL3006
FROM --platform=$BUILDPLATFORM $BUILDER AS build
SHELL ["/bin/bash", "-euo", "pipefail", "-c"]
WORKDIR /build
ARG TARGETARCH

# Debian keeps only the newest version of a package, so a pin would break with each security update.
# hadolint ignore=DL3008
RUN cpu=$(dpkg-architecture --host-arch "$TARGETARCH" --query DEB_HOST_GNU_CPU) \
    && rustup target add "$cpu-unknown-linux-gnu" \
    && dpkg --add-architecture "$TARGETARCH" \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      "gcc-$(echo "$cpu" | tr _ -)-linux-gnu" ca-certificates libclang-dev pax-utils python3 \
      "libc6-dev:$TARGETARCH" "libkrb5-dev:$TARGETARCH" "libsasl2-dev:$TARGETARCH" "libssl-dev:$TARGETARCH" \
      "zlib1g-dev:$TARGETARCH" "krb5-user:$TARGETARCH" "libsasl2-modules-gssapi-mit:$TARGETARCH"

COPY . .
# In a shared cache, each architecture would make Cargo rebuild all of the other's crates.
RUN --mount=type=cache,id=plimsoll-registry,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,id=plimsoll-target-$TARGETARCH,target=/build/target,sharing=locked \
    release/build-for-image "$TARGETARCH" /build/root

FROM scratch
ARG VERSION=0.1.0
# scripts/release takes these from Git and from Cargo.toml.
ARG REVISION=unknown
ARG SOURCE=unknown
LABEL org.opencontainers.image.title="Plimsoll" \
      org.opencontainers.image.description="Kafka consumer lag and broker disk use for Prometheus" \
      org.opencontainers.image.source="${SOURCE}" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.revision="${REVISION}"
COPY --from=build /build/root /
ENV PATH=/usr/local/bin:/usr/bin SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
# glibc would keep an arena for each thread of each of the probe's clients.
ENV MALLOC_ARENA_MAX=1
USER 65532:65532
EXPOSE 10308
ENTRYPOINT ["/usr/local/bin/plimsoll"]
