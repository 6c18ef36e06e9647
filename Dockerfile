FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/sluice ./cmd/sluice && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/sluice /usr/bin/sluice
COPY --from=build --chown=65532:65532 /out/data /var/lib/sluice
# For the temporary directory of a rehearsal.
COPY --from=build --chown=65532:65532 /out/data /tmp
USER 65532:65532
WORKDIR /var/lib/sluice
VOLUME /var/lib/sluice
EXPOSE 8484
ENTRYPOINT ["/usr/bin/sluice"]
CMD ["run", "/etc/sluice/flow.yaml", "--listen", "0.0.0.0:8484", "--log-format", "json"]
