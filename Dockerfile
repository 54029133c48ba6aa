# The program alone, for running `multipass-autoscaler endpoints` in a pod:
#
#   docker buildx build --platform linux/amd64,linux/arm64 --tag localhost/multipass-autoscaler:dev .
#
# `make image` reads the last stage, and gives the same image without a container engine.
ARG GO_IMAGE=docker.io/library/golang:1.27

# Go cross-compiles, so the build needs no emulation.
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -ldflags '-s -w' -o /multipass-autoscaler ./cmd/multipass-autoscaler

FROM scratch
COPY --from=build /multipass-autoscaler /multipass-autoscaler
USER 65532:65532
ENTRYPOINT ["/multipass-autoscaler"]
CMD ["endpoints"]
