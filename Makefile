export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := $(CURDIR)/.venv/bin
LAB := PYTHONPATH=$(CURDIR)/molecule $(BIN)/python -m lab
NEED_DEBS := plugin_utils/gateway/test_haproxy.py plugin_utils/test_side_roles.py src/test_client.py

.PHONY: setup demo demo-down test lint unit test-controller test-default test-spark test-roce test-models test-engines test-faults test-gateway test-upgrade test-install bench-rerun bench-scale bench-plan bench-gate bench-gateway bench-copy bench-recovery docs
# The labs need the whole machine.
.NOTPARALLEL:

setup: .venv/.ready

.venv/.ready: pyproject.toml requirements-dev.txt
	@tools/setup.sh
	@touch $@

demo: setup
	@$(LAB) demo

demo-down: setup
	@$(LAB) down demo

test: lint unit test-default test-spark

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/ansible-lint

unit: setup
	$(BIN)/pytest -q

# For macOS: no node, and none of the tests that unpack Debian packages.
test-controller: setup
	$(BIN)/ansible-playbook --syntax-check site.yml
	$(BIN)/pytest -q tests/plugin_utils tests/src $(addprefix --ignore=tests/,$(NEED_DEBS))

test-default test-spark test-models test-engines test-gateway test-upgrade: test-%: setup
	@$(LAB) test $*

test-faults: setup
	@for scenario in faults reboots; do $(LAB) test $$scenario || exit; done

test-roce: setup
	@for scenario in cabling roce ring switch; do $(LAB) test $$scenario || exit; done

test-install: setup
	@$(LAB) test-install

bench-rerun bench-scale bench-gate bench-gateway bench-copy bench-recovery: setup
	@$(LAB) $@

bench-plan: setup
	@PYTHONPATH=$(CURDIR)/molecule $(BIN)/python tests/bench_plan.py

docs: setup
	$(BIN)/python -m tools.reference
