VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X github.com/vacate/vacate/internal/cli.stamp=$(VERSION)
# The race detector needs a C compiler, and Go turns cgo off where there is none.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
LINTER ?= golangci-lint

.PHONY: build demo test lint bench

build:
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/vacate ./cmd/sandbox

demo: build
	bin/sandbox demo --vacate bin/vacate

test: build
	@bin/sandbox tools
	go test $(RACE) -timeout 30m ./...

lint:
	go vet ./...
	$(LINTER) run

# More handlers to compare: make bench BENCH='--handler "other=/path/to/binary --flag"'
bench: build
	bin/sandbox bench --handler 'vacate=bin/vacate run' $(BENCH)
