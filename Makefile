# `make help` lists the targets. The work is done by cargo and by scripts/.

PORT ?= 6379
PREFIX ?= /usr/local
SOAK_SECONDS ?= 60
DEMO_SECONDS ?= 20
SUITES ?= *
CARGO_TARGET_DIR ?= $(CURDIR)/target

LIBRARY := librankboard.$(if $(filter Darwin,$(shell uname -s)),dylib,so)
# abspath would split a path that has spaces.
TARGET := $(if $(filter /%,$(firstword $(CARGO_TARGET_DIR))),,$(CURDIR)/)$(CARGO_TARGET_DIR)
RELEASE := $(TARGET)/release
TUNED := $(TARGET)/tuned/$(LIBRARY)
# Beside one of these goals, every goal gets the tuned module.
IS_TUNED := $(filter tuned bench dist,$(MAKECMDGOALS))
# Under sudo there is usually no cargo, so what `make` built last is installed as it is.
HAS_CARGO := $(shell command -v cargo)
ifeq ($(HAS_CARGO),)
RANKBOARD_MODULE ?= $(shell ls -t "$(RELEASE)/$(LIBRARY)" "$(TUNED)" 2>/dev/null | head -n 1)
endif
RANKBOARD_MODULE ?= $(if $(IS_TUNED),$(TUNED),$(RELEASE)/$(LIBRARY))
MVN := mvn --batch-mode --no-transfer-progress
SHOP := examples/spring-shop
# Redis 8 has the fastest sorted set, so it is the one to measure against where it can be had.
BENCH_SERVER = RANKBOARD_SERVER="$${RANKBOARD_SERVER:-$$(scripts/fetch-server.sh redis8 || echo redis-server)}"

export CARGO_TARGET_DIR RANKBOARD_MODULE SOAK_SECONDS

.PHONY: all help build tuned rankctl java server jdk test-tools run cluster demo demo-riders
.PHONY: test test-all test-server test-defrag test-valgrind test-sql test-browser test-java lint lint-java
.PHONY: bench bench-serve bench-java soak dist install uninstall clean
.NOTPARALLEL:

all: build rankctl ## Build the module and rankctl

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile
	@echo "RANKBOARD_SERVER=/path/to/valkey-server chooses the server program."

# The packages build apart, so that rankctl's dependencies add no features to the module's.
build: ## Build the module
ifeq ($(IS_TUNED),)
	@scripts/require.sh cargo cc libclang
	cargo build --release --locked -p rankboard
else
	@scripts/require.sh cargo cc libclang server profdata
	scripts/tune.sh
endif

tuned: build ## Build a faster module, guided by a profile; other goals use it, as in `make tuned install`

rankctl: ## Build the command-line tool
	@scripts/require.sh cargo cc
	cargo build --release --locked -p rankctl

java: jdk ## Build the jars and the Connect plugin, and install the jars for Maven
	$(MVN) -q -f java -pl client,spring-boot-starter,kafka-connect,flink -am install -DskipTests

server:
	@scripts/require.sh server

jdk:
	@scripts/require.sh java

# The tests also make TLS certificates, and run the Python and Node examples.
test-tools:
	@scripts/require.sh server openssl python node

run: server build ## Start a server with the module (PORT=6379)
	@PORT=$(PORT) scripts/run.sh

cluster: server build ## Start three primaries with replicas
	@scripts/cluster.sh

demo: server build ## Start a simulated game, shop and fleet, with the console and the query service
	cargo build --release --locked -p rankctl --bins --examples
	@scripts/demo.sh

demo-riders: server jdk build ## Run orders through Kafka and Flink into a cluster, and check the ranking
	@scripts/java-main.sh demo io.rankboard.demo.RidersDemo $(DEMO_SECONDS)

test: test-tools build ## Run the tests, which start their own servers
	cargo test --locked --workspace --no-fail-fast

test-all: test test-valgrind test-sql test-browser test-java ## Run those, and the tests that need other programs

test-server: test-tools build ## Run only the tests that use a server (SUITES= names some)
	cargo test --locked --workspace --no-fail-fast $(foreach suite,$(SUITES),--test '$(suite)')

test-defrag: server build ## Test active defragmentation, on a server that has it
	cargo test --locked --workspace --test operations -- --ignored active_defragmentation

test-valgrind: server build ## Run the module under Valgrind
	@scripts/require.sh valgrind
	cargo test --locked --workspace --test operations -- --ignored valgrind

test-sql: server build ## Test archives on MariaDB, MySQL and PostgreSQL
	@scripts/require.sh mariadb postgresql pgbouncer
	rankctl/tests/sql-servers.sh

test-browser: server build ## Lint the pages' JavaScript, and test the pages in Chromium
	@scripts/require.sh node chromium
	rankctl/tests/browser/run.sh

# The client is compared with rankctl. The shop builds on the installed jars, as a user's project would.
test-java: server jdk all ## Test the Java modules, the Spring Boot shop and the riders' demo
	RANKCTL="$(RELEASE)/rankctl" $(MVN) -f java install
	$(MVN) -f java -pl spring-boot-starter -Pboot4 surefire:test
	$(MVN) -f $(SHOP) clean test
	scripts/java-main.sh demo io.rankboard.demo.RidersDemo 2

lint: ## Check the format, and lint the Rust and shell code
	@scripts/require.sh cargo cc libclang shellcheck
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck -x

lint-java: jdk ## Check the format, and lint the Java code
	$(MVN) -q -f java spotless:check checkstyle:check
	$(MVN) -q -f $(SHOP) spotless:check checkstyle:check

bench: server all ## Measure beside the sorted set (ARGS= go to the benchmark)
	$(BENCH_SERVER) RANKCTL="$(RELEASE)/rankctl" cargo bench --locked -p rankboard --bench compare -- $(ARGS)

bench-serve: server build ## Measure rankctl serve beside nginx, which it needs, with wrk
	cargo bench --locked -p rankctl --bench serve -- $(ARGS)

bench-java: server jdk build ## Measure the Connect and Flink sinks beside a plain consumer
	$(BENCH_SERVER) JDK_JAVA_OPTIONS="$(ARGS)" scripts/java-main.sh bench io.rankboard.bench.Bench

soak: server build ## Run the long tests and the fuzzers (SOAK_SECONDS=60 each)
	cargo test --locked --workspace --no-fail-fast --test '*' -- --ignored --nocapture --test-threads=1 soak
	fuzz/run.sh

dist: all java ## Pack the module, rankctl, the jars, the Connect plugin and the docs into dist/
	@scripts/package.sh dist

install: $(if $(HAS_CARGO),all) ## Install (PREFIX=/usr/local, DESTDIR=)
	@PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" scripts/package.sh install

uninstall: ## Remove what `make install` put in place
	@PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" scripts/package.sh uninstall

clean: ## Delete what was built; data/ stays
	cargo clean
	rm -rf dist java/target java/*/target $(SHOP)/target
