.PHONY: rig rig-shell

rig: ## Build what the rig serves; needs root, micromamba and the packages in test/rig/packages.txt
	go mod download
	go run ./test/rig/cmd/rig -build

rig-shell: ## Start a rig and open a shell in it
	go run ./test/rig/cmd/rig

e2e: rig
