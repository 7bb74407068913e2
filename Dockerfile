# One static binary and nothing else: no shell, and no user but a number.
FROM rust:1.100-alpine AS build
# hadolint ignore=DL3018
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin berthd && strip target/release/berthd

FROM scratch
COPY --from=build /src/target/release/berthd /usr/bin/berthd
COPY LICENSE /usr/share/doc/berthd/LICENSE
ENV PATH=/usr/bin
USER 65532:65532
EXPOSE 9443
ENTRYPOINT ["/usr/bin/berthd"]
