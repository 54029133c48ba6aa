.PHONY: soak
soak: ## Check the provider's promises in 10,000 new random histories
	go test ./provider -run TestPromisesHoldInAnyHistory -timeout 60m -v -rapid.checks 10000 -rapid.steps 50 -rapid.seed 0
