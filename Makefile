export CGO_ENABLED := 0

VERSION   ?= $(shell hack/version.sh)
IMAGE     ?= crdguard:$(VERSION)
# docker, podman and buildah all take the same arguments here.
CONTAINER ?= docker
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
PACKAGES  ?= ./...
RELEASES  ?= $(shell hack/tools.sh --releases)
# The packages that start goroutines. The engine is held to the race detector by its tests of concurrent use.
CONCURRENT = ./internal/webhook/... ./internal/cli/... ./internal/cluster ./pkg/upgrade

LDFLAGS = -s -w -X github.com/crdguard/crdguard/internal/version.stamped=$(VERSION)

.PHONY: build test verdicts race lint demo generate bench image dist tools clean help

build: ## Build bin/crdguard and bin/webhook
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

# The tests run programs that go's test cache cannot see, hence -count=1.
test: tools ## Run the tests on a real control plane (PACKAGES, TESTFLAGS)
	go test -count=1 -timeout=45m $(TESTFLAGS) $(PACKAGES)

verdicts: ## Hold the verdicts to a real API server of each release in turn (RELEASES, TESTFLAGS)
	set -e; for release in $(RELEASES); do \
		echo "Kubernetes $$release"; \
		export CRDGUARD_KUBERNETES=$$release; \
		hack/tools.sh etcd kube-apiserver kubectl >/dev/null; \
		go test -count=1 -timeout=45m $(TESTFLAGS) ./test/verdicts; \
	done

# Without GORACE, each program that a test runs would wait a second before it exits.
race: export GORACE := atexit_sleep_ms=0
race: tools ## Run the tests of concurrent code under the race detector, which needs a C compiler
	CGO_ENABLED=1 go test -race -count=1 -timeout=45m $(CONCURRENT)
	CGO_ENABLED=1 go test -race -count=1 -timeout=45m -run 'Goroutines|Concurrent' ./pkg/engine ./internal/core/...

# The linter's cache holds absolute paths, so a shared one would report on the files of another checkout.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: ## Run go vet and golangci-lint
	go vet $(PACKAGES)
	linter=$$(hack/tools.sh golangci-lint) && "$$linter" run $(PACKAGES)

demo: tools ## Show the webhook at work on a local control plane
	go run ./hack/demo

generate: ## Rewrite the generated files
	go generate ./...

bench: ## Time each workload beside its peer (WORKLOAD picks some, BENCHFLAGS)
	set -f; go run ./test/bench $(BENCHFLAGS) $(WORKLOAD)

image: ## Build the container image (IMAGE, CONTAINER, IMAGEFLAGS)
	$(CONTAINER) build --build-arg VERSION=$(VERSION) $(IMAGEFLAGS) --tag $(IMAGE) .

dist: ## Build the release archives and the chart in dist/ (VERSION, PLATFORMS)
	LDFLAGS='$(LDFLAGS)' hack/dist.sh $(VERSION) $(PLATFORMS)

tools: ## Install etcd, Kubernetes, Helm, kustomize and controller-gen for the tests
	@hack/tools.sh >/dev/null

clean: ## Remove bin/ and dist/
	rm -rf bin dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "%-9s %s\n", $$1, $$2 }' Makefile
