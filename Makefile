# `make help` lists the targets. Each feature keeps its own in mk/.
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

# One compiler configuration serves everything but the race detector: each further one costs minutes.
export CGO_ENABLED := 0

BINARY := bin/multipass-autoscaler$(shell go env GOEXE)
TOOLS := $(CURDIR)/.tools/bin
export PATH := $(TOOLS):$(PATH)

# A shared cache replays findings under another checkout's paths, and once that is gone, generated code is no longer skipped.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

# The race detector needs a C compiler. `make test RACE=` leaves it out.
RACE ?= $(if $(shell command -v $$(go env CC)),-race)
PACKAGES ?= ./...
JOURNEY = go test -tags multipass -v -count 1 -timeout 0 ./test/journey $(TESTFLAGS)

.PHONY: help build tools lint lint-code lint-portable test e2e e2e-multipass

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/multipass-autoscaler
	go build $(if $(LDFLAGS_GO),-ldflags '$(LDFLAGS_GO)') -o $(BINARY) ./cmd/multipass-autoscaler

tools: .tools/installed ## Put etcd, Kubernetes, grpcurl and buf in .tools/bin

# conda-forge's etcd is too old for the API server to stream lists.
.tools/installed: $(wildcard tools/install/*.go) tools/etcd/go.mod
	go -C tools run ./install "$(CURDIR)/.tools"
	rm -f "$(TOOLS)/etcd"
	go -C tools/etcd build -ldflags '-s -w' -o "$(TOOLS)/etcd" tool
	@touch $@

# Built here, because the linter refuses code for a newer Go than the one that built it.
.tools/bin/golangci-lint: tools/lint/go.mod
	rm -f $@
	go -C tools/lint build -ldflags '-s -w' -o "$(TOOLS)/golangci-lint" tool

lint: lint-code lint-portable ## Run the linters, check generated code, and build for macOS and Windows

lint-code: .tools/bin/golangci-lint
	"$(TOOLS)/golangci-lint" run --allow-serial-runners ./...
	cd tools && "$(TOOLS)/golangci-lint" run --allow-serial-runners ./...
	go vet -tags e2e,multipass ./...
	@# depguard sees our own imports. This also sees those of the libraries.
	deps=$$(go list -deps ./provider/...) && ! echo "$$deps" | grep -E '^(os/exec|google.golang.org/grpc)$$'

lint-portable:
	for system in darwin/arm64 windows/amd64; do \
		export GOOS=$${system%/*} GOARCH=$${system#*/}; \
		go build ./... && go test -c -vet off -tags multipass -o /dev/null ./test/journey || exit; \
	done

# No cached results: Go cannot see a change in a program that a test builds and runs.
test: tools ## Run the unit and sandbox tests, and then fuzz; needs no root
	$(if $(RACE),CGO_ENABLED=1) go test $(RACE) -count 1 -timeout 30m $(TESTFLAGS) $(PACKAGES)
	go -C tools test ./...
	$(MAKE) fuzz

e2e: tools ## Run the tests with real kubelets; needs Linux and root
	go test -tags e2e -count 1 -p 1 -timeout 60m $(TESTFLAGS) ./test/rig/... ./test/e2e/...
	go run ./test/rig/cmd/rig $(JOURNEY)

e2e-multipass: ## Take a cluster through its life on the multipass on PATH; needs no root
	$(JOURNEY)

include $(wildcard mk/*.mk)
