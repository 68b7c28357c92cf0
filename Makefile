# Each target installs what it needs. See scripts/setup.

# The public sample databases: pagila/ and defog/. docs/testing.md says where they come from.
ROWGATE_DATA ?= $(abspath ../shared/data)
export ROWGATE_DATA

GUESTS := cd guests && CARGO_TARGET_DIR=../target/guests
TEST := cargo test --workspace --locked
LEFT_OUT := $(if $(wildcard $(ROWGATE_DATA)/pagila),,public_data::)

.PHONY: build demo test lint

build:
	@scripts/setup build
	cargo build --release --locked

demo: build
	@scripts/setup postgres
	@target/release/demo

test:
	@scripts/setup build postgres python
	$(GUESTS) cargo test --locked --package rowgate-sdk
	$(TEST) -- $(addprefix --skip ,$(LEFT_OUT))
ifneq ($(LEFT_OUT),)
	@echo "Left out, since ROWGATE_DATA does not hold the public sample databases:"
	@$(TEST) --test end_to_end -- --list $(LEFT_OUT) 2>/dev/null | sed -n 's/^\(.*\): test$$/  \1/p'
endif

lint:
	@scripts/setup build lint python
	cargo fmt --all --check
	$(GUESTS) cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(GUESTS) cargo clippy --workspace --all-targets --locked -- -D warnings
	$(GUESTS) cargo clippy --package misbehaving --target wasm32-wasip2 --locked -- -D warnings
	target/python/bin/ruff check --no-cache .
	target/python/bin/ruff format --no-cache --check .
