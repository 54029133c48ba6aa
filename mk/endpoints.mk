IMAGE ?= localhost/multipass-autoscaler:dev
# Multipass guests have the host's architecture.
IMAGE_ARCH ?= $(shell go env GOHOSTARCH)
IMAGE_ARCHIVE ?= dist/image-$(IMAGE_ARCH).tar

.PHONY: image bench-endpoints

image: ## Build the sidecar's image as an archive for `image load`; needs no Docker
	GOOS=linux GOARCH=$(IMAGE_ARCH) go build -ldflags '-s -w $(LDFLAGS_GO)' -o bin/linux-$(IMAGE_ARCH)/ ./cmd/multipass-autoscaler
	go -C tools run ./image ../Dockerfile "$(CURDIR)/bin/linux-$(IMAGE_ARCH)/multipass-autoscaler" $(IMAGE_ARCH) $(IMAGE) "$(abspath $(IMAGE_ARCHIVE))"
	@echo 'Next: multipass-autoscaler image load $(IMAGE_ARCHIVE)'

# The test builds the image again, but the rig has no network to fetch modules from.
e2e: image

bench-endpoints: tools ## Measure the host endpoint loop against a real API server; needs no root
	@mkdir -p out
	go test -run '^$$' -bench Endpoints -benchtime 1x -timeout 30m ./internal/tools/endpoints -figures "$(CURDIR)/out/bench-endpoints.json"
