# Programs and compiled packages come from conda-forge; the rest from PyPI.
# For a CUDA build of torch, see "A GPU" in docs/models.md.
name: thin-evidence
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - quarto>=1.9,<2
  - pytorch-cpu>=2.13,<3
  - pip:
      - --editable .[dev]
