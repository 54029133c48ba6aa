.PHONY: bench bench-nodes bench-up

# One after another, even under make -j: each needs the machine to itself.
bench: ## Run every benchmark; prints tables and writes out/bench-*.json; needs Linux and root
	$(MAKE) -j1 bench-nodes bench-up bench-rpc bench-sandbox bench-scenario bench-why bench-rollout bench-endpoints bench-operations

bench-nodes: rig ## Measure new nodes and an idle provider on the rig; BENCHFLAGS='-repetitions 1' is quick
	@mkdir -p out
	go test -tags e2e -run '^$$' -bench NewNodes -benchtime 1x -timeout 0 ./test/bench -figures "$(CURDIR)/out/bench-nodes.json" $(BENCHFLAGS)

bench-up: rig ## Measure up and a large image on a slow link, beside the last release
	@mkdir -p out
	go test -tags e2e -run '^$$' -bench 'Up$$' -benchtime 1x -timeout 0 ./test/bench -figures "$(CURDIR)/out/bench-up.json" $(BENCHFLAGS)
