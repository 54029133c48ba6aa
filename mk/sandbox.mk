.PHONY: demo bench-sandbox bench-scenario

demo: build tools ## Watch pods get nodes and give them back; needs no Multipass and no root
	$(BINARY) scenario run examples/scenarios/demo.yaml --config examples/scenarios/config.yaml --sandbox --report out/demo.html

bench-sandbox: tools ## Measure a sandbox from 0 to 100 and 1,000 nodes and back; needs no root
	@mkdir -p out
	go test -run '^$$' -bench ThereAndBack -benchtime 1x -timeout 90m ./test/sandbox -figures "$(CURDIR)/out/bench-sandbox.json" $(BENCHFLAGS)

bench-scenario: tools ## Measure a scenario of 500 nodes and 5,000 pods beside a bare client; needs no root
	@mkdir -p out
	go test -run '^$$' -bench BesideBareClient -benchtime 1x -timeout 90m ./test/sandbox -figures "$(CURDIR)/out/bench-scenario.json" $(BENCHFLAGS)
