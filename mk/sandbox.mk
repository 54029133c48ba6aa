.PHONY: demo bench-sandbox bench-scenario bench-why bench-rollout bench-kwok bench-speed

DEMO = $(BINARY) scenario run examples/scenarios/demo.yaml --config examples/scenarios/config.yaml --sandbox --report out/demo.html

demo: build tools ## Watch pods get nodes and give them back; needs no Multipass and no root
	@if [ "$${CLUSTER_AUTOSCALER:-$$(uname)}" = Darwin ] || [ "$$CLUSTER_AUTOSCALER" = none ]; then \
		echo 'There is no cluster-autoscaler, so the scenario sends its calls (--stand-in), and no scaling decision is tested.' >&2; \
		$(DEMO) --stand-in; \
	else $(DEMO); fi

bench-sandbox: tools ## Measure a sandbox from 0 to 100 and 1,000 nodes and back; needs no root
	@mkdir -p out
	go test -run '^$$' -bench ThereAndBack -benchtime 1x -timeout 90m ./test/sandbox -figures "$(CURDIR)/out/bench-sandbox.json" $(BENCHFLAGS)

bench-scenario: tools ## Measure a scenario of 500 nodes and 5,000 pods beside a bare client; needs no root
	@mkdir -p out
	go test -run '^$$' -bench BesideBareClient -benchtime 1x -timeout 90m ./test/sandbox -figures "$(CURDIR)/out/bench-scenario.json" $(BENCHFLAGS)

bench-why: tools ## Time why, status and import with 1,000 nodes and 10,000 pods; needs no root
	@mkdir -p out
	go test -run '^$$' -bench Why -benchtime 1x -timeout 30m ./test/sandbox -figures "$(CURDIR)/out/bench-why.json" $(BENCHFLAGS)

bench-rollout: tools ## Time rollout at two sizes; needs no root
	@mkdir -p out
	go test -run '^$$' -bench Rollout -benchtime 1x -timeout 30m ./test/sandbox -figures "$(CURDIR)/out/bench-rollout.json" $(BENCHFLAGS)

bench-kwok: tools ## Measure the sandbox beside the autoscaler's kwok provider; docs/performance.md says what it needs
	go test -run '^$$' -bench BesideKwok -benchtime 1x -timeout 30m ./test/sandbox $(BENCHFLAGS)

bench-speed: tools ## Measure how far a hurried hour drifts; takes 75 minutes, and needs $CLUSTER_AUTOSCALER
	go test -run '^$$' -bench AnHour -benchtime 1x -timeout 0 ./test/sandbox $(BENCHFLAGS)
