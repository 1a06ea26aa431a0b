# Every target sets up what it needs. `make help` lists them.

VENV := .venv/bin
RUN := $(VENV)/python -m

# $(call option,--flag,VALUE) is the flag with its value, or nothing if the value is empty.
option = $(if $(2),$(1) '$(2)')
# $(call switch,--flag,VALUE) is the flag unless the value is empty or 0.
switch = $(if $(filter-out 0,$(2)),$(1))

DESIGN = $(call option,--top,$(TOP)) $(call option,--config,$(CONFIG))

.PHONY: help setup sim test test-install lint recordings interop \
	coverage mutants formal bench synth pnr bitstream generate format lock clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' Makefile

setup: ## Make .venv and find or install Verilator
	@tools/setup.sh

sim: setup ## Run the main simulations [TEST=part-of-name SEED=n CONFIG=small|fast WAVES=1]
	@$(RUN) goldwire_tb.sim $(call option,--test,$(TEST)) $(call option,--seed,$(SEED)) \
		$(call option,--config,$(CONFIG)) $(call switch,--waves,$(WAVES))

test: setup ## Run the tests [TEST=pytest-expression]
	$(RUN) pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(call option,-k,$(TEST))

test-install: setup ## Try the wheel and a git URL in clean venvs, with and without [sim]
	@ci/check-install.sh

lint: setup ## Check the Python, the RTL and that generated files are current
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) tools.regs --check
	$(RUN) tools.lint_rtl

recordings: setup ## Replay Soft-RoCE recordings on the model or the RTL [DIR=folder RTL=1 CONFIG=small|fast]
	@$(RUN) goldwire_tb.recordings '$(or $(DIR),tests/data/rxe)' $(call switch,--rtl,$(RTL)) \
		$(call option,--config,$(CONFIG))

interop: setup ## Run against Linux in QEMU, and Open vSwitch [TEST=words-of-name SEED=n]
	@$(RUN) goldwire_tb.interop $(call option,--test,$(TEST)) $(call option,--seed,$(SEED))

coverage: setup ## Measure functional, RTL and model coverage against their targets [SEEDS=1-3]
	@$(RUN) tools.coverage $(call option,--seeds,$(SEEDS))

mutants: setup ## Plant random faults in the RTL, and count those that tests catch [SEED=n COUNT=n]
	@$(RUN) tools.mutants $(call option,--seed,$(SEED)) $(call option,--count,$(COUNT))

formal: setup ## Prove the cells, PSN windows, QP states and bounds check [TEST=part-of-name]
	@$(RUN) tools.formal $(call option,--test,$(TEST))

bench: setup ## Measure speeds against their targets [TEST=part-of-name]
	@$(RUN) benchmarks $(call option,--test,$(TEST))

synth: setup ## Report FPGA resources [TOP=module CONFIG=small|fast FAMILY=ecp5|xcup]
	@$(RUN) tools.synth resources $(DESIGN) $(call option,--family,$(FAMILY))

pnr: setup ## Place and route on the ECP5-85F; fail on missed timing [TOP=module MHZ=n SEED=n]
	@$(RUN) tools.synth route $(DESIGN) $(call option,--mhz,$(MHZ)) $(call option,--seed,$(SEED))

bitstream: setup ## Build a board's bitstream; fail on missed timing [CORE=hca|flow|bare BOARD=ecpix5 SEED=n]
	@$(RUN) tools.synth bitstream $(call option,--core,$(CORE)) $(call option,--board,$(BOARD)) \
		$(call option,--seed,$(SEED))

generate: setup ## Write the files that come from the SystemRDL
	@$(RUN) tools.regs

format: setup ## Format the Python
	$(RUN) ruff format

lock: setup ## Record the versions in .venv as those to install
	{ head -n 1 requirements.lock; $(RUN) pip freeze --exclude-editable; } >.venv/new.lock
	mv .venv/new.lock requirements.lock

clean: ## Remove builds and results; keep .venv and .tools
	rm -rf build dist
