VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -X github.com/vacate/vacate/internal/cli.stamp=$(VERSION)
# The race detector needs a C compiler, and Go turns cgo off where there is none.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
LINTER ?= golangci-lint

.PHONY: build demo test test-infra lint docs soak bench image test-image cross lambda test-cdk

build:
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/vacate ./cmd/sandbox

demo: build
	bin/sandbox demo --vacate bin/vacate

test: build
	@bin/sandbox tools
	go test $(RACE) -timeout 60m ./...
	@# Under the race detector a seed takes some twenty times as long.
	go test ./internal/daemon -run Simulation -seeds 200

# Everything under deploy/ but the chart. It installs OpenTofu, the AWS provider and cfn-lint.
test-infra:
	VACATE_REQUIRE_TOOLS=1 go test -tags infra -count 1 -timeout 30m -run Infra ./test/e2e

test-cdk:
	cd deploy/cdk && npm ci --no-audit --no-fund && npm test

lint:
	go vet -tags infra ./...
	$(LINTER) run

docs:
	go test ./internal/settings ./internal/pipeline -update

SEEDS ?= 100000
FUZZTIME ?= 30s
soak:
	for parser in record source/imds source/queue doctor/terraform doctor/cloudformation; do go test ./internal/$$parser -run '^$$' -fuzz . -fuzztime $(FUZZTIME) -fuzzminimizetime 10x || exit; done
	go test ./internal/daemon -timeout 0 -run NothingLeaks -v -interruptions 10000
	go test ./internal/daemon -timeout 0 -run Simulation -seeds $(SEEDS)

# More handlers to compare: make bench BENCH='--handler "other=/path/to/binary --flag"'
bench: build
	$(call release,$(shell go env GOOS),$(shell go env GOARCH))
	go -C tools/etcd build -o ../../bin/etcd go.etcd.io/etcd/server/v3
	bin/sandbox bench --etcd bin/etcd --svg bin/stopped.svg --handler "vacate=dist/$$(go env GOOS)-$$(go env GOARCH)/vacate run" $(BENCH)

# The tag that the chart asks for by default.
TAG ?= v$(shell sed -n 's/^appVersion: //p' deploy/helm/vacate/Chart.yaml)
release = CGO_ENABLED=0 GOOS=$(1) GOARCH=$(2) go build -trimpath -ldflags '-s -w $(LDFLAGS)' -o dist/$(1)-$(2)/ ./cmd/vacate

# To push as well: make image IMAGE=registry/repository[:tag]
image:
	$(call release,linux,amd64)
	$(call release,linux,arm64)
	rm -rf dist/image
	go -C tools/image build -o ../../bin/ .
	bin/image -out dist/image -tag '$(TAG)' -version '$(VERSION)' -push '$(IMAGE)' dist/linux-amd64/vacate dist/linux-arm64/vacate

# The packer is a module of its own, which ./... does not reach.
test: test-image
test-image:
	go -C tools/image vet .
	go -C tools/image test .

lambda:
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build -trimpath -tags lambda.norpc -ldflags '-s -w' -o dist/lambda/bootstrap ./cmd/teardown-lambda

cross:
	$(call release,windows,amd64)
	$(call release,darwin,arm64)
	$(call release,darwin,amd64)
