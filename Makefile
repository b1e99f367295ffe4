GO      ?= go
BIN     := bin/dibs
PEERS   := n1=127.0.0.1:7401,n2=127.0.0.1:7402,n3=127.0.0.1:7403
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS := -s -w -X github.com/dibs/dibs/internal/version.linked=$(VERSION)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64

# Set GOLANGCI_LINT to use a copy that is already installed.
LINT_VERSION  := 2.12.2
LINT_BUILT    := $(CURDIR)/bin/lint-$(LINT_VERSION)/golangci-lint
GOLANGCI_LINT ?= $(LINT_BUILT)

.PHONY: dist build run cluster test test-peers race lint lint-version bench bench-peers chaos chaos-bugs

build: ## Build bin/dibs
	$(GO) build -o $(BIN) ./cmd/dibs

dist: ## Build static binaries into dist/, with their checksums
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		export CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-}; \
		$(GO) build -trimpath -ldflags '$(LDFLAGS)' -o dist/dibs-$$platform$$($(GO) env GOEXE) ./cmd/dibs; \
	done
	cd dist && { sha256sum dibs-* 2>/dev/null || shasum -a 256 dibs-*; } > SHA256SUMS

run: build ## Serve one node on 127.0.0.1:7400, with its data in ./dibs-data
	$(BIN) serve

cluster: build ## Serve three nodes on ports 7401 to 7403 until Ctrl-C
	@trap 'kill $$pids 2>/dev/null; wait' INT TERM; \
	for n in 1 2 3; do \
		$(BIN) serve --id n$$n --listen 127.0.0.1:740$$n --data .cluster/n$$n --peers $(PEERS) & pids="$$pids $$!"; \
	done; wait

test: ## Run the tests, with a short run of the fault suite
	$(GO) test $(TESTFLAGS) ./...

test-peers: ## Run the tests of bench/peers, which compile the clients of etcd and NATS
	cd bench/peers && $(GO) test $(TESTFLAGS) ./...

race: ## Run the tests of both modules under the race detector
	$(MAKE) test test-peers TESTFLAGS=-race

lint: $(filter $(LINT_BUILT),$(GOLANGCI_LINT)) ## Run gofmt, go vet and golangci-lint on both modules
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change:"; echo "$$unformatted"; exit 1; }
	$(GO) vet ./...
	$(GOLANGCI_LINT) run ./...
	cd bench/peers && $(GO) vet ./... && $(GOLANGCI_LINT) run ./...

$(LINT_BUILT):
	GOBIN=$(@D) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)

lint-version:
	@echo $(LINT_VERSION)

bench: build ## Measure claim contention on a three-node cluster
	$(BIN) bench

bench-peers: build ## Compare dibs with etcd, NATS and Valkey on the same workloads
	cd bench/peers && $(GO) run . ../../bin/dibs

SEED     ?= 1
SEEDS    ?= 200
PARALLEL ?= 5

chaos: ## Run the fault suite: SEEDS seeds from SEED on, PARALLEL at a time; FAULTS=a,b picks the faults
	$(GO) test ./internal/chaos -count=1 -v -timeout 0 -run TestPromisesHoldUnderFaults \
		-first-seed $(SEED) -seeds $(SEEDS) -at-once $(PARALLEL) -faults '$(FAULTS)'

chaos-bugs: ## Plant bugs in dibs, one at a time, and show that the fault suite catches each
	$(GO) test ./internal/chaos -count=1 -v -timeout 0 -run TestPlantedBugsAreCaught -bugs -first-seed $(SEED)
