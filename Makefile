# `make` lists the targets. Each takes DATA=folder; training also takes MORE=folder; experiments also take BUDGET=quick|long|paper and SEEDS="0 1 2".
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
DATA ?= data
MODEL ?= field
FORMAT ?= savedmodel
SEEDS ?= 0
BASELINE ?= ../shared/baseline/usual_stack.py
EXPERIMENTS := cdvr ablation baselines robustness faithfulness complexity sugarcane doubt together withheld survey review adding

# A variable's text as one shell word, whatever it holds.
word_of = '$(subst ','\'',$(value $1))'
option = $(if $(value $2),$1 $(call word_of,$2))
CUDA := $(shell nvidia-smi -L >/dev/null 2>&1 && echo ,cuda)
export TF_CPP_MIN_LOG_LEVEL ?= 3
RUN := $(VENV)/bin/python -m
TRAIN = $(RUN) plant_disease train $(call word_of,DATA) $(call option,,MORE) --resume $(call option,--epochs,EPOCHS)
out = --out $(if $(value OUT),$(call word_of,OUT),$1)
recipe = --recipe $(if $(value RECIPE),$(call word_of,RECIPE),$1)

.DEFAULT_GOAL := help
.PHONY: help explain test lint data export bench peers scale web $(foreach model,hfanet mobres field,train-$(model) train-$(model)-cpu train-$(model)-gpu) $(EXPERIMENTS)

help:
	@echo 'make explain [IMAGE=leaf.jpg]   diagnose a photo and draw why'
	@echo 'make test | lint                check the project'
	@echo 'make data                       download the public photo sets'
	@echo 'make train-hfanet | train-mobres | train-field   [OUT= RECIPE= EPOCHS=]; want a GPU'
	@echo 'make train-hfanet-cpu | train-mobres-cpu | train-field-cpu    what two cores can do'
	@echo 'make train-hfanet-gpu | train-mobres-gpu | train-field-gpu    taught by DINOv2'
	@echo 'make export [MODEL= FORMAT=savedmodel|litert|mediapipe|onnx|web QUANTIZE= OUT=]'
	@echo 'make $(EXPERIMENTS)'
	@echo 'make bench | peers | scale      time every interface, or only a folder beside other runtimes; measure memory on large inputs'
	@echo 'make web                        measure the exported site in Chromium'

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/light: setup.cfg | $(VENV)/bin/python
	$(RUN) pip install --quiet --editable .
	@$(RUN) compileall -q plant_disease
	@touch $@

$(VENV)/train: setup.cfg | $(VENV)/bin/python
	$(RUN) pip install --quiet --editable '.[train$(CUDA)]'
	@touch $@ $(VENV)/light

$(VENV)/all: setup.cfg | $(VENV)/bin/python
	$(RUN) pip install --quiet --editable '.[train$(CUDA),jax,serve,dev]'
	@$(RUN) compileall -q plant_disease
	@touch $@ $(VENV)/train $(VENV)/light

data/drawn-leaf.png: | $(VENV)/light
	@mkdir -p data
	@$(VENV)/bin/python -c 'from plant_disease.imaging.sample import sample_leaf; sample_leaf().save("$@")'

explain: $(VENV)/light $(if $(value IMAGE),,data/drawn-leaf.png)
	@$(if $(value IMAGE),,echo 'No IMAGE= given, so this is a drawing of a leaf, not a photo.')
	@$(RUN) plant_disease.explain $(call option,--model,MODEL) $(call option,--out,OUT) -- $(if $(value IMAGE),$(call word_of,IMAGE),data/drawn-leaf.png)

test: $(VENV)/all
	$(RUN) pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/all
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

data: $(VENV)/light
	@$(RUN) plant_disease download $(call word_of,DATA)

train-hfanet: $(VENV)/train
	$(TRAIN) --subset plantvillagedoc --model hfanet $(call recipe,hfanet-paper) $(call out,runs/hfanet)

train-mobres: $(VENV)/train
	$(TRAIN) --subset plantvillage --model mobres $(call recipe,mobres-paper) $(call out,runs/mobres)

train-mobres-cpu: RECIPE ?= mobres-cpu
train-mobres-cpu: train-mobres

train-hfanet-cpu: RECIPE ?= hfanet-cpu
train-hfanet-cpu: train-hfanet

train-mobres-gpu: RECIPE ?= mobres-gpu
train-mobres-gpu: train-mobres

train-hfanet-gpu: $(VENV)/train
	$(TRAIN) --subset plantvillagedoc --from hfanet $(call recipe,hfanet-gpu) $(call out,runs/hfanet)

train-field-gpu: $(VENV)/train
	$(TRAIN) --from field $(call recipe,field-gpu) $(call out,runs/field)

runs/field-teacher: | $(VENV)/train
	$(TRAIN) --model dinov2 --recipe field-teacher --out $@

train-field: | runs/field-teacher
	$(TRAIN) --model mobres-field --teacher runs/field-teacher $(call recipe,field) $(call out,runs/field)

train-field-cpu: $(VENV)/train
	$(TRAIN) --from field $(call recipe,field-cpu) $(call out,runs/field)

export: $(VENV)/train
	@$(RUN) plant_disease export $(call option,--model,MODEL) $(call option,--format,FORMAT) $(call option,--quantize,QUANTIZE) \
		$(if $(filter-out file,$(origin DATA)),$(call option,--photos,DATA)) \
		$(call out,exports/model$(if $(filter mediapipe,$(FORMAT)),-mediapipe)$(if $(QUANTIZE),-$(QUANTIZE))$(if $(filter litert mediapipe,$(FORMAT)),.tflite)$(if $(filter onnx,$(FORMAT)),.onnx))

$(EXPERIMENTS): $(VENV)/train
	@$(RUN) experiments.$@ $(call option,--data,DATA) $(call option,--budget,BUDGET) $(call option,--seeds,SEEDS) \
		$(call option,--a,A) $(call option,--b,B)

peers: $(VENV)/all
	@$(RUN) experiments.peers $(call option,--data,DATA)

bench: peers
	@$(RUN) experiments.bench $(call option,--data,DATA) $(call option,--baseline,BASELINE)
	@$(RUN) experiments.steps

web: $(VENV)/all
	@$(RUN) experiments.web $(call option,--data,DATA)

scale: $(VENV)/all
	@$(RUN) experiments.scale
