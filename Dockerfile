FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath \
      -ldflags "-s -w -X github.com/dibs/dibs/internal/version.linked=$VERSION" \
      -o /out/dibs ./cmd/dibs \
 && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/dibs /usr/local/bin/dibs
COPY --from=build --chown=nonroot:nonroot /out/data /data
VOLUME /data
EXPOSE 7400
ENTRYPOINT ["/usr/local/bin/dibs"]
# This address is not loopback, so the node refuses to start until it has bearer
# tokens, and either TLS or word that the network is trusted. See docs/operations.md.
CMD ["serve", "--listen", "0.0.0.0:7400", "--data", "/data"]
