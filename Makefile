# Each target sets up what it needs, with nothing but Python 3.11 or later and pip.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --no-compile --disable-pip-version-check --constraint requirements.txt
# pip would compile on one core, which takes longer than the install itself.
COMPILE := -m compileall -qq -j 0 .venv/lib backend-python
# A file stays on one core, so that its servers start once.
PYTEST := -m pytest --numprocesses auto --maxprocesses 8 --dist loadfile
GROUP = $(PYTHON) -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["dependency-groups"]["$(1)"], sep="\n")'

.PHONY: demo serve test lint wheel-test oldest-test bench pins

demo: .venv/.runs
	@$(BIN)/twintrack demo

serve: .venv/.runs
	@$(BIN)/twintrack serve

test: .venv/.develops
	$(BIN)/python $(PYTEST)

lint: .venv/.develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Installs the wheel and the git URL in fresh environments, and runs them outside the checkout.
wheel-test: .venv/.develops
	$(BIN)/python $(PYTEST) --dist load -m installed

# The library and the service, on the lower bound of every dependency.
oldest-test: .venv-oldest/.develops
	.venv-oldest/bin/python $(PYTEST) -m 'not (installed or corpus or hypothesis or embedded)' \
		$(addprefix --ignore=tests/,playground deploy test_types.py test_docs.py)

bench: .venv-bench/.measures
	.venv-bench/bin/python -m benchmarks $(ARGS)

pins:
	rm -rf .venv-pins && $(PYTHON) -m venv .venv-pins
	$(call GROUP,dev) | .venv-pins/bin/pip install --quiet --editable '.[local,postgres]' --requirement /dev/stdin
	(head -n 1 requirements.txt && .venv-pins/bin/pip freeze --exclude-editable) > .venv-pins/new
	mv .venv-pins/new requirements.txt && rm -rf .venv-pins

.venv/.runs: pyproject.toml requirements.txt
	@echo "Setting up .venv; this happens once." >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/python $(INSTALL) --editable '.[local]'
	@$(BIN)/python $(COMPILE) || true
	@touch $@

.venv/.develops: .venv/.runs
	$(call GROUP,dev) | $(BIN)/python $(INSTALL) --editable '.[local,postgres]' --requirement /dev/stdin
	@$(BIN)/python $(COMPILE) || true
	@touch $@

.venv-oldest/.develops: pyproject.toml
	rm -rf .venv-oldest && $(PYTHON) -m venv .venv-oldest
	sed -n '/^dependencies/,/^postgres/s/^[^#]*"\([^"]*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > .venv-oldest/pins.txt
	$(call GROUP,oldest) >> .venv-oldest/pins.txt
	.venv-oldest/bin/pip install --quiet --no-compile --editable '.[local,postgres]' --requirement .venv-oldest/pins.txt
	@touch $@

.venv-bench/.measures: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv-bench
	grep -v '^jiter==' requirements.txt > .venv-bench/pins.txt # Instructor needs an older one.
	$(call GROUP,bench) | .venv-bench/bin/pip install --quiet -c .venv-bench/pins.txt --editable '.[local]' --requirement /dev/stdin
	@touch $@
