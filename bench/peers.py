"""What the engine is measured against. Each returns seconds a prompt, replies by row, settings."""

import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import torch
import transformers
from huggingface_hub import hf_hub_download

from gguf_file import write_gguf

PADDED_BATCH = 16
TRIAL_PROMPTS = 32
# Slots, flash attention, and whether the slots share one cache.
LLAMA_SETTINGS = [
    ["-np", "8", "-fa", "off", "--no-kv-unified"],
    ["-np", "16", "-fa", "off", "--no-kv-unified"],
    ["-np", "8", "-fa", "on", "--no-kv-unified"],
    ["-np", "4", "-fa", "off", "--no-kv-unified"],
]


def padded_generate(name, prompts, new_tokens):
    """The study's way, on one batch spread over the prompts: its cost does not fall with more."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    rows = [i * len(prompts) // PADDED_BATCH for i in range(PADDED_BATCH)]
    batch = tokenizer.pad({"input_ids": [prompts[row] for row in rows]}, return_tensors="pt")
    start = time.perf_counter()
    out = model.generate(**batch, max_new_tokens=new_tokens, do_sample=False)
    seconds = (time.perf_counter() - start) / len(rows)
    replies = tokenizer.batch_decode(
        out[:, batch["input_ids"].shape[1] :], skip_special_tokens=True
    )
    return seconds, dict(zip(rows, replies, strict=True)), f"batch of {PADDED_BATCH}"


def llama_server(program, name, prompts, new_tokens):
    """Try each setting on a few prompts, then time the best on all of them."""
    for file in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        folder = Path(hf_hub_download(name, file)).parent
    order = sorted(range(len(prompts)), key=prompts.__getitem__)  # kindest to its prompt cache
    with tempfile.TemporaryDirectory() as scratch:
        model = write_gguf(folder, Path(scratch, "model.gguf"))

        def run(settings, rows):
            with _serving(program, model, settings) as url:
                seconds, replies = _ask(
                    url, [prompts[r] for r in rows], int(settings[1]), new_tokens
                )
            print(f"llama-server {' '.join(settings)}: {seconds:.3f} s", file=sys.stderr)
            return seconds, dict(zip(rows, replies, strict=True)), " ".join(settings)

        best = min(LLAMA_SETTINGS, key=lambda settings: run(settings, order[:TRIAL_PROMPTS])[0])
        return run(best, order)


@contextmanager
def _serving(program, model, settings):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "-m", model, "--host", "127.0.0.1", "--port", str(port), *settings]
    command += ["-c", str(1280 * int(settings[1])), "-t", str(torch.get_num_threads())]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(300):
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                    break
                except OSError:
                    time.sleep(0.2)
            else:
                sys.exit(f"{program} did not start. Try it by hand with {' '.join(settings)}.")
            yield f"http://127.0.0.1:{port}/completion"
        finally:
            server.terminate()


def _ask(url, prompts, slots, new_tokens):
    """Each slot takes a run of neighbours. Its system prompt is cached before the clock starts."""

    def complete(slot, ids, limit):
        body = {"prompt": ids, "n_predict": limit, "id_slot": slot, "cache_prompt": True}
        body |= {"temperature": 0, "top_k": 1, "samplers": ["top_k"]}
        with urllib.request.urlopen(url, json.dumps(body).encode(), timeout=600) as response:
            return json.load(response)["content"]

    def serve(slot):
        share = prompts[slot * len(prompts) // slots : (slot + 1) * len(prompts) // slots]
        return [complete(slot, ids, new_tokens) for ids in share]

    with ThreadPoolExecutor(slots) as pool:
        list(pool.map(lambda slot: complete(slot, prompts[-1][:-15], 1), range(slots)))
        start = time.perf_counter()
        replies = [reply for share in pool.map(serve, range(slots)) for reply in share]
    return (time.perf_counter() - start) / len(prompts), replies
