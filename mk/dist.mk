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

dist: ## Build archives, .deb packages and checksums in dist/; needs zip for Windows
ifneq ($(filter windows/%,$(PLATFORMS)),)
	@command -v zip >/dev/null || { echo 'make dist needs zip: install it, or leave windows out of PLATFORMS.' >&2; exit 1; }
endif
	rm -rf $(STAGE) dist/multipass-autoscaler_* dist/SHA256SUMS
	mkdir -p dist $(STAGE)/docs
	git ls-files -z LICENSE CHANGELOG.md README.md docs examples >$(STAGE)/docs.list
	tar -c --null -T $(STAGE)/docs.list -f - | tar -x -C $(STAGE)/docs -f -
	chmod -R u=rwX,go=rX $(STAGE)/docs
	$(MAKE) $(addprefix package/,$(PLATFORMS))
	rm -rf $(STAGE)
	cd dist && shasum -a 256 multipass-autoscaler_* >SHA256SUMS
	@cat dist/SHA256SUMS

# The rules below are steps of dist. Each target is named STEP/OS/ARCH.
STAGE := out/dist
TARGET_OS = $(notdir $(@D))
TARGET_ARCH = $(@F)
RELEASE = multipass-autoscaler_$(VERSION)_$(TARGET_OS)_$(TARGET_ARCH)

stage/%:
	cp -R $(STAGE)/docs $(STAGE)/$(RELEASE)
	GOOS=$(TARGET_OS) GOARCH=$(TARGET_ARCH) go build $(RELEASE_FLAGS) -ldflags '-s -w $(LDFLAGS_GO)' -o $(STAGE)/$(RELEASE)/ ./cmd/multipass-autoscaler
	chmod -R u=rwX,go=rX $(STAGE)/$(RELEASE)

tar/%: stage/%
	ln -s multipass-autoscaler $(STAGE)/$(RELEASE)/kubectl-pyflame
	tar -cz --owner=0 --group=0 -C $(STAGE) -f dist/$(RELEASE).tar.gz $(RELEASE)

# A zip file holds no link that Windows honours.
package/windows/%: stage/windows/%
	cp -p $(STAGE)/$(RELEASE)/multipass-autoscaler.exe $(STAGE)/$(RELEASE)/kubectl-pyflame.exe
	cd $(STAGE) && zip -qr "$(CURDIR)/dist/$(RELEASE).zip" $(RELEASE)

package/linux/%: tar/linux/%
	VERSION=$(VERSION) ARCH=$(TARGET_ARCH) PROGRAM=../$(STAGE)/$(RELEASE)/multipass-autoscaler DOCS=../$(STAGE)/docs \
		go -C tools tool nfpm package --config ../packaging/nfpm.yaml --target ../dist/multipass-autoscaler_$(VERSION)_$(TARGET_ARCH).deb

package/%: tar/%
	@:
