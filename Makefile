# Each target installs what it needs. See scripts/setup.

# The public sample databases: pagila/, chinook/ and defog/. docs/testing.md says where they come from.
ROWGATE_DATA ?= $(abspath ../shared/data)
# A script that serves a small model behind both model APIs, for make test-full.
ROWGATE_LOCAL_MODEL ?= $(abspath ../shared/local-model/serve)
# The servers that make bench compares Rowgate with: a folder with `install` and launch.json. See docs/benchmark.md.
ROWGATE_PEERS ?= $(abspath ../shared/peers)
PEERS_INSTALLED ?= target/peers
export ROWGATE_DATA ROWGATE_LOCAL_MODEL

GUESTS := cd guests && CARGO_TARGET_DIR=../target/guests
NODE_BIN := target/node/node_modules/.bin
DENY := PATH="$$PATH:$(abspath target/deny/bin)" cargo deny --locked
# One deny.toml serves both workspaces, so each leaves some of it unused. Advisories need the internet.
DENY_CHECKS := check --config deny.toml --allow license-not-encountered --allow unmatched-skip \
	--allow unnecessary-skip bans licenses sources
RELEASE := cargo build --release --locked
TEST := cargo test --workspace --locked
SLOW := ai_sdk:: approval::typescript:: other_languages:: real_schemas::spatial_and_vector:: eval::local_model:: \
	serve::conformance:: serve::replicas:: serve::load::sixty_four_users public_data::scores:: \
	policy::random_code::no_view_does_on_mysql engines::on_mysql::no_reply_changes \
	engines::on_postgres::no_reply_changes eval::scorers::the_example_scorer_passes \
	eval::scorers::a_rust_scorer_goes authoring::the_rust_examples eval::suite::the_suite_catches \
	eval::generated::the_reference_passes_and connecting::idle::idle_connections_are_closed
BY_VERSION := checkup:: connecting:: demo_world:: gate:: identity:: plpgsql:: policy:: real_schemas:: scale:: sql_tools::
NO_DATA := $(if $(wildcard $(ROWGATE_DATA)/pagila),,public_data::)
NO_SQLSERVER := $(if $(SQLSERVER_URL),,live_sqlserver::)
LEFT_OUT := $(strip $(SLOW) $(NO_DATA) $(NO_SQLSERVER))
PEERS := $(wildcard $(ROWGATE_PEERS)/launch.json)

.PHONY: build demo dist test test-full test-install test-packages test-postgres18 lint measuring bench soak fuzz

build:
	@scripts/setup build
	@echo "Building target/release/host, fully optimised. The first time takes about half an hour on two cores."
	$(RELEASE) --package rowgate

# Without optimisation, since the tour is over before any would pay off.
demo:
	@scripts/setup build postgres
	@echo "== Building target/debug/host. The first time takes about 7 minutes on two cores, mostly for Wasmtime."
	cargo build --locked --package rowgate --package rowgate-demo
	@printf '\n== One query as four people, on a private Postgres\n'
	@target/debug/demo
	@printf '\n== The eval suite, played by its own reference solutions\n'
	target/debug/host eval --demo --model reference

# The archive, the wheels, the npm packages, the MCP bundle and the SDKs.
dist:
	@scripts/setup build packaging
	python3 -B scripts/packages $(FLAGS)

test:
	@scripts/setup build postgres pgtap pooler mysql python browser registry
	$(GUESTS) cargo test --locked --package rowgate-sdk --package schema-doc --package scorers
	$(TEST) -- $(addprefix --skip ,$(LEFT_OUT))
ifneq ($(LEFT_OUT),)
	@echo "Left out (make test-full runs the slow ones; public_data needs ROWGATE_DATA, live_sqlserver SQLSERVER_URL):"
	@$(TEST) --test end_to_end -- --list $(LEFT_OUT) 2>/dev/null | sed -n 's/^\(.*\): test$$/  \1/p'
endif

test-full:
	@scripts/setup node suite ai_sdk nginx postgres18
	@$(MAKE) --no-print-directory test SLOW=
	@$(MAKE) --no-print-directory test-postgres18
	@$(MAKE) --no-print-directory test-packages
	@$(MAKE) --no-print-directory test-install

# What `make dist` writes, each installed in a clean directory with no Rust on the path.
test-packages: dist
	@scripts/setup postgres python node old_glibc
	python3 -B tests/packages.py

# `cargo install`, from the last commit.
test-install:
	@scripts/setup build postgres python3
	python3 -B tests/install.py

# What differs from one version of Postgres to the next, on the newest, which has no pgTAP here.
test-postgres18:
	@scripts/setup build pooler python browser postgres18
	ROWGATE_POSTGRES_BIN=$(abspath target/postgres-18/bin) $(TEST) --test end_to_end -- $(BY_VERSION) \
		$(addprefix --skip ,$(NO_DATA) pgtap_)

measuring:
	@scripts/setup build postgres
	$(RELEASE) --package rowgate --package rowgate-bench

# FLAGS go to the program: make bench FLAGS='--only calls --rounds 3'
bench: measuring $(if $(PEERS),$(PEERS_INSTALLED)/installed)
	@scripts/setup python node
	@PATH="$(abspath target/python/bin):$(abspath $(NODE_BIN)):$$PATH" target/release/bench $(if $(PEERS),--peers $(ROWGATE_PEERS) --installed $(PEERS_INSTALLED)) $(FLAGS)

$(PEERS_INSTALLED)/installed: $(PEERS)
	$(ROWGATE_PEERS)/install $(PEERS_INSTALLED)
	@touch $@

soak: measuring
	$(GUESTS) cargo build --release --locked --target wasm32-wasip2 --package misbehaving
	@target/release/soak $(FLAGS)

# Each fuzz target for FUZZ_SECONDS, or only those in FUZZ_TARGETS.
FUZZ_SECONDS ?= 60
fuzz:
	@scripts/setup build fuzz
	scripts/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

lint:
	@scripts/setup build cxx lint deny python node ai_sdk
	cargo fmt --all --check
	$(GUESTS) cargo fmt --all --check
	cargo clippy --workspace --all-targets --features rowgate-fuzz/libfuzzer --locked -- -D warnings
	$(GUESTS) cargo clippy --workspace --all-targets --locked -- -D warnings
	$(GUESTS) cargo clippy --package misbehaving --target wasm32-wasip2 --locked -- -D warnings
	$(DENY) --manifest-path Cargo.toml $(DENY_CHECKS)
	$(DENY) --manifest-path guests/Cargo.toml $(DENY_CHECKS)
	target/python/bin/ruff check --no-cache .
	target/python/bin/ruff format --no-cache --check .
	rm -rf target/bindings
	target/python/bin/componentize-py --quiet --wit-path wit --world tool-plugin --world scorer-plugin \
		bindings target/bindings/python
	for source in guests/sdk-python guests/templates/python* guests/examples/*ticket* demo/pydantic-ai scripts/packages; do \
		target/python/bin/mypy $$source || exit; done
	$(NODE_BIN)/biome ci --colors=off
	for world in tool-plugin scorer-plugin; do \
		$(NODE_BIN)/jco guest-types wit --world-name $$world --out-dir target/bindings/js --quiet || exit; done
	$(NODE_BIN)/tsc --project guests/jsconfig.json
	$(NODE_BIN)/tsc --project host/server/src/http/portal/assets/jsconfig.json
	$(NODE_BIN)/tsc --project demo/ai-sdk
