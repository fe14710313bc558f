# Every target builds .venv when it is missing. ARGS goes to the command: make run ARGS="06 -p seed 1"
PYTHON ?= python3
EXTRA ?= test
NOTEBOOKS ?= $(sort $(wildcard notebooks/*.ipynb))
BIN = .venv/bin
INSTALLED = .venv/installed-$(EXTRA)

.PHONY: run install test lab notebooks

run: $(INSTALLED)
	$(BIN)/tarslib run $(ARGS)

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest $(ARGS)

lab: $(INSTALLED)
	$(BIN)/python -m jupyterlab notebooks $(ARGS)

# Stores fresh outputs in the notebooks themselves.
notebooks: $(INSTALLED)
	$(BIN)/python -m tarslib.batch.refresh $(NOTEBOOKS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("tarslib needs Python 3.11 to 3.13. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable ".[$(EXTRA)]"
	touch $@
