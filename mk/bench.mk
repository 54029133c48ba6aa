.PHONY: bench bench-nodes

# One after another, even under make -j: each needs the machine to itself.
bench: ## Run every benchmark; prints tables and writes out/bench-*.json; needs Linux and root
	$(MAKE) -j1 bench-nodes bench-rpc bench-sandbox bench-scenario bench-why bench-endpoints bench-operations

bench-nodes: rig ## Measure new nodes and an idle provider on the rig; BENCHFLAGS='-repetitions 1' is quick
	@mkdir -p out
	go test -tags e2e -run '^$$' -bench NewNodes -benchtime 1x -timeout 60m ./test/bench -figures "$(CURDIR)/out/bench-nodes.json" $(BENCHFLAGS)
