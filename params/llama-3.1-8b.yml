# The study's main run at full size. We have not run it: it needs the gated weights and a GPU.
model: meta-llama/Llama-3.1-8B-Instruct
readout: free
max_new_tokens: 96
repeat: 1000
internals:
  patching: {pairs: 30}
arms:
  gender: true
