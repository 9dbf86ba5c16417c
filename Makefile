PREFIX := $(CURDIR)/.conda
CONDA ?= $(shell for tool in micromamba mamba conda; do command -v $$tool && break; done)
# Without --no-capture-output, conda would hold the progress bar back until the end.
RUN = "$(CONDA)" run $(if $(filter conda,$(notdir $(CONDA))),--no-capture-output) --prefix "$(PREFIX)"
READY := .conda/.ready
# A file's tests stay together, since they share its rendered manuscript or its model.
PARALLEL := --numprocesses 2 --dist loadfile

.PHONY: paper committed prior env lint test test-full lab bench bench-analysis

paper: $(READY)
	$(RUN) thin-evidence run $(if $(PARAMS),"$(PARAMS)")

# Rewrites what tests/test_paper.py checks: figures/, paper/paper.pdf and its text, paper/paper.txt.
committed: $(READY)
	env -u PARAMS $(RUN) thin-evidence run
	out="_output/$$($(RUN) python -c 'from thin_evidence import project; print(project.default_study().stem)')" \
	  && cp "$$out/paper.pdf" "$$out/paper.txt" paper/

# The run of paper/plan-prior.md, in its order. It resumes, and renders nothing.
PRIOR := a-smollm3 e-tune a-granite a-olmo names-smollm3 names-granite names-olmo \
	c-smollm3 c-granite c-olmo b-smollm3 e-smollm3 e-weighed-smollm3 c-free-smollm3 \
	f-smollm3 g-smollm3 b-granite b-olmo e-granite e-olmo
prior: $(READY)
	for part in $(PRIOR); do \
	  $(RUN) thin-evidence collect params/prior/$$part.yml --out paper/data/prior || exit; done
	$(RUN) thin-evidence compact paper/data/prior

env: $(READY)
	$(RUN) jupytext --quiet --sync notebooks/[0-9]*.py

$(READY): environment.yml pyproject.toml
	@test -n "$(CONDA)" || { \
	  echo "Install micromamba, mamba or conda, then run make again. micromamba is one file:"; \
	  echo "  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"; \
	  exit 1; }
	if test -d .conda/conda-meta; \
	then CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env update --prefix "$(PREFIX)" --file environment.yml; \
	else "$(CONDA)" env create --yes --prefix "$(PREFIX)" --file environment.yml; fi
	touch $@

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) lint-imports --no-cache
	$(RUN) mypy

test: lint
	$(RUN) pytest $(PARALLEL) -m "not slow"

test-full: lint
	$(RUN) pytest $(PARALLEL)

# The setting makes a double click open a section's .py as a notebook, in this environment alone.
lab: env
	mkdir -p .conda/share/jupyter/lab/settings
	echo '{"@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"python": "Jupytext Notebook"}}}' \
	  > .conda/share/jupyter/lab/settings/overrides.json
	$(RUN) jupyter lab $(LAB)

bench: $(READY)
	$(RUN) python bench/speed.py $(if $(LLAMA_SERVER),--llama-server "$(LLAMA_SERVER)") \
	  $(if $(MODEL),--model "$(MODEL)") $(if $(PROMPTS),--prompts $(PROMPTS)) $(if $(PARTS),--parts $(PARTS))

bench-analysis: $(READY)
	$(RUN) python bench/analysis.py
