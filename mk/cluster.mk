.PHONY: up down

up: build ## Make a cluster of Multipass VMs that autoscales; add flags with ARGS=-d
	$(BINARY) up $(ARGS)

down: build ## Delete that cluster
	$(BINARY) down $(ARGS)
