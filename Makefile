# Every target builds .venv when it is missing.
PYTHON ?= python3
EXTRAS ?= test
NOTEBOOKS ?= $(sort $(wildcard notebooks/*.ipynb))
VENV_PYTHON = .venv/bin/python
INSTALLED = .venv/installed-$(EXTRAS)

.PHONY: run install test lab notebooks lint

run: $(INSTALLED)  # make run ARGS="06 -p seed 1"
	$(VENV_PYTHON) -m tarslib run $(ARGS)

install: $(INSTALLED)

test: $(INSTALLED)
	$(VENV_PYTHON) -m pytest $(ARGS)

lab: $(INSTALLED)
	$(VENV_PYTHON) -m jupyterlab notebooks $(ARGS)

notebooks: $(INSTALLED)  # stores fresh outputs in place
	$(VENV_PYTHON) -m tarslib.batch.refresh $(NOTEBOOKS)

$(INSTALLED): pyproject.toml
	test -x $(VENV_PYTHON) || $(PYTHON) -m venv .venv
	$(VENV_PYTHON) -m pip install --disable-pip-version-check --editable ".[$(EXTRAS)]"
	touch $@
