# Every target first builds .venv, or brings it up to date.
# ARGS goes to the command: make run ARGS="06 -p seed 1"
EXTRA ?= test
NOTEBOOKS ?= $(sort $(wildcard notebooks/*.ipynb))
BIN = .venv/bin

# The Python that runs the set-up. It is looked for from the root folder, because
# in this one pyenv would insist on the version in .python-version.
PRINT_IF_RECENT = import sys; assert sys.version_info >= (3, 10); print(sys.executable)
PYTHON ?= $(shell clone=$$PWD; cd /; \
	for python in python3 python3.15 python3.14 python "$$clone/$(BIN)/python"; do \
		"$$python" -I -c '$(PRINT_IF_RECENT)' 2>/dev/null && exit; \
	done; \
	echo python3)

.PHONY: run install test lab notebooks

run: install
	$(BIN)/tarslib run $(ARGS)

install:
	@"$(PYTHON)" -I tarslib/install.py --quiet --extra "$(EXTRA)"

test: install
	$(BIN)/pytest --numprocesses logical --maxprocesses 6 --dist loadgroup $(ARGS)

lab: install
	$(BIN)/python -m jupyterlab notebooks $(ARGS)

# Stores fresh outputs in the notebooks themselves.
notebooks: install
	$(BIN)/python -m tarslib.batch.refresh $(NOTEBOOKS)
