# An example that has not been run. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t writgate .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package writgate

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home writgate \
    && install -d -o writgate -m 700 /var/lib/writgate /keys \
    && install -d -o writgate /workspace
COPY --from=build /src/target/release/writgate /usr/local/bin/writgate
USER 10001
ENV WRITGATE_HOME=/var/lib/writgate
WORKDIR /workspace
EXPOSE 8787
ENTRYPOINT ["writgate"]
CMD ["sidecar", "--host", "0.0.0.0"]
