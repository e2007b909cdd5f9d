# Each target installs what it needs into .venv. All but test-stack need only Python 3.10 or later.
PYTHON ?= python3
BIN := .venv/bin
# The tests start many processes, which cached bytecode makes much quicker.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-oldest test-stack programs lint bench

demo: .venv/.core
	@$(BIN)/kbench-otel demo

test: .venv/.test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -ra

# Redaction and the launcher lean on private parts of the SDK. `make test` runs them on the newest, and this on the oldest.
test-oldest: .venv-oldest/.test
	.venv-oldest/bin/pytest -ra tests/sdk tests/launcher/test_cleaning.py --ignore tests/sdk/test_back_end.py \
		tests/launcher/test_attaching.py::test_events_are_scanned_though_the_program_sets_no_event_logger_provider

# The shipped Collector files and dashboards, on the real programs. With CI set, a missing one fails and is not skipped.
test-stack: .venv/.test .tools/collector/otelcol
	cd dashboards/preview && npm ci
	CI=true $(BIN)/pytest -ra tests/stack

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.bench
	$(BIN)/python -m benchmarks

programs:
	.ci/install

# The builder is of the same release as the components.
.tools/collector/otelcol: tests/stack/builder.yml | programs
	PATH="$$PATH:$(CURDIR)/.tools/bin" go run \
		go.opentelemetry.io/collector/cmd/builder@$(shell sed -n 's/.*otlpreceiver //p' $<) --config $<
	@touch $@

.venv/.core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.%: .venv/.core
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

.venv-oldest/.test: pyproject.toml
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/pip install --quiet --disable-pip-version-check --editable . pytest pytest-timeout \
		'opentelemetry-sdk==1.30.0' 'opentelemetry-exporter-otlp==1.30.0' 'prometheus-client==0.17.0'
	@touch $@
