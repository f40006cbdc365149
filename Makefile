export CGO_ENABLED := 0
export RAPID_SEED  ?= 1

GO            ?= go
GOLANGCI_LINT ?= $(GO) run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
SIZE          ?= 1GB
FUZZTIME      ?= 1m
FAULTS        ?= 500
SEED          ?= 0
PREFIX        ?= /usr/local
ARCHES        ?= amd64 arm64
PGO           ?= auto

# With one set of flags, the tests and the linters share what is compiled. A profile would have
# every package compiled again for tools/sluice, so only the binary is built with it.
export GOFLAGS     := $(shell $(GO) env GOFLAGS) -trimpath -pgo=off

.PHONY: build install uninstall dist install-check run test race soak endurance chaos fuzz lint bench bench-size charts profile interop interop-quick generate clean

build: ## build bin/sluice, optimized by tools/sluice/default.pgo unless PGO=off
	$(GO) build -pgo=$(PGO) -o bin/sluice ./tools/sluice

install uninstall dist install-check: export GO := $(GO)
install uninstall: export PREFIX := $(PREFIX)
# Go would stamp a copy with the commit of a repository around it, and fail in a clone that git refuses to read.
STAMP = -buildvcs=$(shell test -d .git && git rev-parse HEAD >/dev/null 2>&1 && echo true || echo false)
install install-check: export GOFLAGS += $(STAMP)
dist: export GOFLAGS = -trimpath $(STAMP)

install: build ## put sluice, its units, completions and manual under DESTDIR and PREFIX; SUDO=sudo copies as root
	tools/packaging/install

uninstall: ## remove what install put there, and no data
	tools/packaging/install --undo

dist: build ## write a tarball and a Debian package for each of ARCHES, and checksums, to dist/
	tools/packaging/dist $(ARCHES)

install-check: ## as root, install the last commit from a clone and from its package, run both, and remove them
	tools/packaging/check

run: build ## generate, sort and validate SIZE bytes on a throw-away cluster, unless one is set up
	bin/sluice bench terasort --size $(SIZE)

test: ## run every test; the longest package starts first
	$(GO) test ./tools/sluice ./...

race: ## run the libraries' tests under the race detector, which needs a C compiler; few cases find a race
	CGO_ENABLED=1 RAPID_CHECKS=4 $(GO) test -race $$($(GO) list ./... | grep -v /tools/)

soak: fuzz ## fuzz, run the property tests with 1,000 new cases each, and keep killing a busy cluster
	RAPID_SEED=0 RAPID_CHECKS=1000 $(GO) test -count=1 -timeout=2h ./...
	$(GO) test -count=1 ./query/internal/catalog -thorough
	$(GO) test -count=1 -run='TestSoak$$' ./tools/sluice -soak=5m
	$(GO) test -count=1 -run=TestSoakJobs ./tools/sluice -soak=2m

endurance: build ## check that 30 minutes of mixed load leave memory, goroutines, descriptors and disk space flat
	$(GO) run ./bench/peers/endurance -csv bin/endurance.csv $(ENDURANCE) bin/sluice $${TMPDIR:-/var/tmp}

chaos: ## as root, inject FAULTS faults into a busy cluster of eight hosts; SEED repeats a run
	$(GO) test -count=1 -timeout=0 -v -run=TestChaos ./tools/chaos -faults=$(FAULTS) -seed=$(SEED)

fuzz: ## run every fuzz target for FUZZTIME
	grep -ro --include='*_test.go' '^func Fuzz\w*' . | sed 's|/[^/]*:func||' | while read -r dir name; do \
		$(GO) test -run='^$$' -fuzz="^$$name$$" -fuzztime=$(FUZZTIME) $$dir || exit; \
	done

lint: ## run golangci-lint and go vet, for both architectures' files
	$(GOLANGCI_LINT) run
	GOARCH=amd64 $(GO) vet ./...
	GOARCH=arm64 $(GO) vet ./...

bench: build ## compare with Hadoop, HDFS, Spark, DuckDB, GNU sort and fio; SUITES picks some
	bench/peers/install
	bench/peers/compare $(SUITES)

bench-size: build ## compare the sort times that sluice size predicts with real ones, on a quiet machine
	bench/sizing/check

charts: ## draw the charts of BENCHMARKS.md from its tables
	$(GO) run ./bench/charts BENCHMARKS.md

profile: build ## record tools/sluice/default.pgo anew, after a change to what is hot
	bench/profile tools/sluice/default.pgo

interop: build ## check sluice against Hadoop's clients, Spark and a real HDFS; CHECKS picks some
	bench/peers/install
	tools/interop/run $(CHECKS)

interop-quick: build ## check Hadoop's client and MapReduce, in one JVM
	bench/peers/install jdk21 spark4
	tools/interop/run hadoop

generate: ## rebuild the code generated from .proto files and the eBPF object, which needs protoc and clang
	$(GO) generate ./...

clean: ## remove what was built
	rm -rf bin dist
