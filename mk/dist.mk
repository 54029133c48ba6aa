VERSION ?= 0.1.0
COMMIT := $(shell git describe --always --dirty --abbrev=12 --exclude '*' 2>/dev/null)
LDFLAGS_GO += -X main.version=$(VERSION) -X main.commit=$(COMMIT)

PREFIX ?= $(HOME)/.local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
RELEASE_FLAGS ?= -trimpath

INSTALLED = $(DESTDIR)$(PREFIX)/bin
PLUGIN := $(subst multipass-autoscaler,kubectl-pyflame,$(notdir $(BINARY)))

.PHONY: install uninstall dist

install: build ## Install the program and its kubectl-pyflame link in PREFIX/bin (default ~/.local/bin)
	mkdir -p "$(INSTALLED)"
	install -m 755 $(BINARY) "$(INSTALLED)"
	ln -sf $(notdir $(BINARY)) "$(INSTALLED)/$(PLUGIN)"
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo 'Next: export PATH="$(PREFIX)/bin:$$PATH"' ;; esac

uninstall: ## Remove what install added; run `multipass-autoscaler down` first
	rm -f "$(INSTALLED)/$(notdir $(BINARY))" "$(INSTALLED)/$(PLUGIN)"

dist: ## Build archives, .deb packages and checksums in dist/; needs zip and dpkg-deb
	BUILD_FLAGS='$(RELEASE_FLAGS)' LINK_FLAGS='-s -w $(LDFLAGS_GO)' packaging/dist.sh $(VERSION) $(PLATFORMS)
