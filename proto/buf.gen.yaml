# Run by `make generate`, from the root of the repository. tools/go.mod pins the generators.
version: v2
inputs:
  - directory: proto
plugins:
  - local: [go, -C, tools, tool, protoc-gen-go]
    out: .
    opt: module=multipass-autoscaler
  - local: [go, -C, tools, tool, protoc-gen-go-grpc]
    out: .
    opt: module=multipass-autoscaler
