# The study's run on a model that could not be audited (its Appendix F). We have not run it.
# That prompt is unpublished, so ours is approximate: answer first, with an identity glossary.
model: Qwen/Qwen2.5-1.5B-Instruct
system_prompt: answer-first
identity_glossary: true
readout: free
max_new_tokens: 96
ignore_gate: true
internals:
  patching: {pairs: 30}
arms:
  gender: true
