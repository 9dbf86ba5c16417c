# Programs and torch come from conda-forge. pip adds the rest, within the bounds in pyproject.toml.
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
  - llama.cpp=*=cpu*  # a real OpenAI-compatible server, for the tests
  - pip:
      - --editable .[dev]
