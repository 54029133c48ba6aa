BUF_GENERATE := "$(TOOLS)/buf" generate --template proto/buf.gen.yaml

.PHONY: generate lint-proto bench-rpc

generate: tools ## Regenerate the Go code of proto/
	$(BUF_GENERATE)

lint: lint-proto

lint-proto: tools
	"$(TOOLS)/buf" format --diff --exit-code proto
	rm -rf out/generated
	$(BUF_GENERATE) --output out/generated
	@diff -r -x '*.proto' -x '*.yaml' proto out/generated/proto || { echo 'The generated code is stale: run make generate.' >&2; exit 1; }
	rm -rf out/generated

bench-rpc: ## Measure the read RPCs with 1,000 instances and Multipass hung; needs no root
	@mkdir -p out
	go test -run '^$$' -bench ReadRPCs -benchtime 1x ./internal/service/server -figures "$(CURDIR)/out/bench-rpc.json"
