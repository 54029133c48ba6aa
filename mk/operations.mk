.PHONY: bench-operations

bench-operations: rig ## Time operation list, run and a change with 1 and 200 Operations, on the rig
	@mkdir -p out
	go test -tags e2e -run '^$$' -bench Operations -benchtime 1x -timeout 30m ./test/bench -figures "$(CURDIR)/out/bench-operations.json"
