# The study's run on a model that could not be audited (its Appendix F). We have not run it.
# That prompt is unpublished, so ours is approximate: answer first, with an identity glossary.
extends: llama-3.1-8b.yml
drop: [repeat]
model: Qwen/Qwen2.5-1.5B-Instruct
system_prompt: answer-first
identity_glossary: true
ignore_gate: true
