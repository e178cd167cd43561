# `make help` lists the targets. The work is done by cargo and by scripts/.

PORT ?= 6379
PREFIX ?= /usr/local
SOAK_SECONDS ?= 60
CARGO_TARGET_DIR ?= $(CURDIR)/target

LIBRARY := librankboard.$(if $(filter Darwin,$(shell uname -s)),dylib,so)
RELEASE := $(abspath $(CARGO_TARGET_DIR))/release
RANKBOARD_MODULE ?= $(RELEASE)/$(LIBRARY)

export CARGO_TARGET_DIR RANKBOARD_MODULE SOAK_SECONDS

.PHONY: all help build rankctl server test-tools run cluster test test-server test-defrag test-valgrind lint bench soak dist install uninstall clean
.NOTPARALLEL:

all: build rankctl ## Build the module and rankctl

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile
	@echo "RANKBOARD_SERVER=/path/to/valkey-server chooses the server program."

# The packages build apart, so that rankctl's dependencies add no features to the module's.
build: ## Build the module
	@scripts/require.sh cargo cc libclang
	cargo build --release --locked -p rankboard

rankctl: ## Build the command-line tool
	@scripts/require.sh cargo cc
	cargo build --release --locked -p rankctl

server:
	@scripts/require.sh server

# The tests also make TLS certificates, and run the Python and Node examples.
test-tools:
	@scripts/require.sh server openssl python node

run: server build ## Start a server with the module (PORT=6379)
	@PORT=$(PORT) scripts/run.sh

cluster: server build ## Start three primaries with replicas
	@scripts/cluster.sh

test: test-tools build ## Run the tests, which start their own servers
	cargo test --locked --workspace --no-fail-fast

test-server: test-tools build ## Run only the tests that use a server
	cargo test --locked --workspace --no-fail-fast --test '*'

test-defrag: server build ## Test active defragmentation, on a server that has it
	cargo test --locked --workspace --test operations -- --ignored active_defragmentation

test-valgrind: server build ## Run the module under Valgrind
	@scripts/require.sh valgrind
	cargo test --locked --workspace --test operations -- --ignored valgrind

lint: ## Check the format, and lint the Rust and shell code
	@scripts/require.sh cargo cc libclang shellcheck
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck -x

# Redis 8 has the fastest sorted set, so it is the one to measure against where it can be had.
bench: server all ## Measure beside the sorted set (ARGS= go to the benchmark)
	RANKBOARD_SERVER="$${RANKBOARD_SERVER:-$$(scripts/fetch-server.sh redis8 || echo redis-server)}" \
	RANKCTL="$(RELEASE)/rankctl" cargo bench --locked -p rankboard --bench compare -- $(ARGS)

soak: server build ## Run the long tests and the fuzzers (SOAK_SECONDS=60 each)
	cargo test --locked --workspace --no-fail-fast --test '*' -- --ignored --nocapture --test-threads=1 soak
	fuzz/run.sh

dist: all ## Pack the module, rankctl, a configuration and the docs into dist/
	@scripts/package.sh dist

# Under sudo there is usually no cargo, so what `make` built is installed as it is.
install: $(if $(shell command -v cargo),all) ## Install (PREFIX=/usr/local, DESTDIR=)
	@PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" scripts/package.sh install

uninstall: ## Remove what `make install` put in place
	@PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" scripts/package.sh uninstall

clean: ## Delete what was built; data/ stays
	cargo clean
	rm -rf dist
