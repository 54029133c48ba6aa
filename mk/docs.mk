.PHONY: docs

docs: ## Rewrite docs/commands.md from the commands' help
	go test ./cmd/multipass-autoscaler -run TestTheCommandReferenceIsCurrent -write-reference
