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
AUTOSCALER_VERSION ?= 1.34.1

.PHONY: help build tools lint lint-code lint-portable test e2e autoscaler

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/multipass-autoscaler
	go build $(if $(LDFLAGS_GO),-ldflags '$(LDFLAGS_GO)') -o $(BINARY) ./cmd/multipass-autoscaler

tools: .tools/installed ## Put etcd, Kubernetes, grpcurl and the linters in .tools/bin

.tools/installed: $(wildcard tools/install/*.go)
	go -C tools run ./install "$(CURDIR)/.tools"
	@touch $@

lint: lint-code lint-portable ## Run the linters, check generated code, and build for macOS and Windows

lint-code: tools
	"$(TOOLS)/golangci-lint" run --allow-serial-runners ./...
	cd tools && "$(TOOLS)/golangci-lint" run --allow-serial-runners ./...
	go vet -tags e2e ./...

lint-portable:
	GOOS=darwin GOARCH=arm64 go build ./...
	GOOS=windows GOARCH=amd64 go build ./...

# No cached results: Go cannot see a change in a program that a test builds and runs.
test: tools ## Run the unit and sandbox tests; needs no root
	$(if $(RACE),CGO_ENABLED=1) go test $(RACE) -count 1 -timeout 30m $(TESTFLAGS) $(PACKAGES)
	go -C tools test ./...

e2e: tools ## Run the tests with real kubelets; needs Linux and root
	go test -tags e2e -count 1 -p 1 -timeout 60m $(TESTFLAGS) ./test/rig/... ./test/e2e/...

autoscaler: ## Take cluster-autoscaler out of its official image; Linux only
	go -C tools run ./unpack registry.k8s.io/autoscaling/cluster-autoscaler:v$(AUTOSCALER_VERSION) \
		cluster-autoscaler "$(TOOLS)/cluster-autoscaler"
	@echo 'Next: export CLUSTER_AUTOSCALER="$(TOOLS)/cluster-autoscaler"'

include $(wildcard mk/*.mk)
