# Each target installs what it needs in $(VENV), on the Python of .python-version, which uv finds or downloads.
VENV ?= .venv
BIN := $(VENV)/bin
LOCAL_UV := $(VENV)-uv/bin/uv
UV := $(or $(shell command -v uv),$(LOCAL_UV))
INSTALL = $(UV) pip install --quiet --python $(BIN)/python --only-binary :all: \
	--constraints constraints.txt --build-constraints constraints.txt
# The public research sets that the shipped models were trained on; the tests also use them if they exist.
export IRISEDGE_DATA ?= $(abspath ../shared/data)

MODELS := gate sieve locator refiner eyelidnet orientation finder
# For the model targets: the working directory, the output directory (by default the shipped set's), and options for
# `train` and for `quantize`.
BUILD ?= build
OUT ?=
TRAIN ?=
QUANTIZE ?=

.PHONY: demo test lint models unrestricted-models constraints

demo: $(VENV)/device-ready
	$(BIN)/irisedge capture --source demo --out captures

test: $(VENV)/tools-ready
	$(BIN)/python -m pytest

lint: $(VENV)/tools-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy --strict

# The default set, which continues from the unrestricted weights on the research sets.
models: $(MODELS:%=$(BUILD)/work/%.pt)
	$(BIN)/irisedge-tools convert $(BUILD)/work
	$(BIN)/irisedge-tools quantize $(BUILD)/work $(BUILD)/data/train/* --out $(or $(OUT),models) \
		--reset-thresholds $(QUANTIZE)

$(BUILD)/work/orientation.pt: EXTRA_DATA = $(BUILD)/data/sides/train/*
# These networks gain from more steps on real images.
$(BUILD)/work/gate.pt: STEPS = --steps 24000
$(BUILD)/work/locator.pt $(BUILD)/work/refiner.pt: STEPS = --steps 40000
$(BUILD)/work/eyelidnet.pt: STEPS = --steps 55000
$(MODELS:%=$(BUILD)/work/%.pt): $(BUILD)/work/%.pt: $(BUILD)/unrestricted/%.pt | $(BUILD)/data
	$(BIN)/irisedge-tools train $(BUILD)/data/train/* $(EXTRA_DATA) --model $* --from $(<D) --learning-rate 0.005 \
		--out $(@D) $(STEPS) $(TRAIN)

$(BUILD)/data: | $(VENV)/tools-ready
	$(BIN)/irisedge-tools prepare "$(IRISEDGE_DATA)" --out $@.partial
	mv $@.partial $@

# The set that is trained and calibrated on rendered eyes alone.
unrestricted-models: $(MODELS:%=$(BUILD)/unrestricted/%.pt)
	$(BIN)/irisedge-tools convert $(BUILD)/unrestricted
	$(BIN)/irisedge-tools quantize $(BUILD)/unrestricted --out $(or $(OUT),models/unrestricted) \
		--reset-thresholds $(QUANTIZE)

$(BUILD)/unrestricted/%.pt: | $(VENV)/tools-ready
	$(BIN)/irisedge-tools train --model $* --out $(@D) $(TRAIN)

# Pins the newest release of every library that has a wheel.
constraints: | $(UV)
	$(UV) pip compile pyproject.toml --quiet --upgrade --all-extras --only-binary :all: --no-annotate \
		--python-version $(file <.python-version) --custom-compile-command 'make constraints' --output-file constraints.txt

$(VENV)/device-ready: pyproject.toml constraints.txt $(VENV)/pyvenv.cfg
	$(INSTALL) --editable .
	touch $@

$(VENV)/tools-ready: pyproject.toml constraints.txt $(VENV)/pyvenv.cfg
	$(INSTALL) --editable . --all-extras --requirements pyproject.toml
	touch $@

# --seed adds pip, so that `pip install` in the activated environment installs there.
$(VENV)/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --clear --seed $(VENV)

# Runs outside the checkout, where pyenv's python3 would fail unless it has the version of .python-version.
$(LOCAL_UV):
	cd / && python3 -m venv "$(abspath $(VENV))-uv"
	$(@D)/python -m pip install --quiet --only-binary :all: uv
