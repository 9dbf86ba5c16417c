"""What the engine is measured against."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
import torch
import transformers
from huggingface_hub import hf_hub_download

from gguf_file import TOKENIZERS, write_gguf

PADDED_BATCH = 16
TRIAL_SHARE = 6  # each setting is tried on a sixth of the prompts
# Slots, flash attention, and whether the slots share one cache.
LLAMA_SETTINGS = [
    (4, "-fa off --no-kv-unified"),
    (8, "-fa off --no-kv-unified"),
    (16, "-fa off --no-kv-unified"),
    (16, "-fa on --no-kv-unified"),
    (16, "-fa on --kv-unified"),
]

Prompts = list[list[int]]


class Result(NamedTuple):
    seconds: float  # a prompt
    replies: dict[int, str]  # by row
    settings: str


def clock(pid: int | None = None) -> float:
    """With one thread, a process's CPU time, which others hardly disturb. Else the wall's."""
    if torch.get_num_threads() > 1:
        return time.perf_counter()
    return sum(psutil.Process(pid).cpu_times()[:2]) if pid else time.process_time()


def padded_generate(name: str, prompts: Prompts, new_tokens: int) -> Result:
    """The study's way, on one batch spread over the prompts: its cost does not fall with more."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    rows = [i * len(prompts) // PADDED_BATCH for i in range(PADDED_BATCH)]
    batch = tokenizer.pad({"input_ids": [prompts[row] for row in rows]}, return_tensors="pt")
    start = clock()
    out = model.generate(**batch, max_new_tokens=new_tokens, do_sample=False)
    seconds = (clock() - start) / len(rows)
    replies = tokenizer.batch_decode(
        out[:, batch["input_ids"].shape[1] :], skip_special_tokens=True
    )
    return Result(seconds, dict(zip(rows, replies, strict=True)), f"batch of {PADDED_BATCH}")


def llama_obstacle(name: str) -> str | None:
    kind = transformers.AutoConfig.from_pretrained(name).model_type
    return None if kind in TOKENIZERS else f"The benchmark cannot convert {kind} for llama-server."


def llama_server(program: Path, name: str, prompts: Prompts, new_tokens: int) -> Result:
    """Try each setting on some of the prompts, then time the best on all of them."""
    folder = Path(hf_hub_download(name, "config.json")).parent  # the engine has fetched the rest
    order = sorted(range(len(prompts)), key=prompts.__getitem__)  # kindest to its prompt cache
    context = max(map(len, prompts)) + new_tokens + 1
    with tempfile.TemporaryDirectory() as scratch:
        model = write_gguf(folder, Path(scratch, "model.gguf"))

        def run(setting: tuple[int, str], rows: list[int]) -> Result:
            slots, options = setting
            chosen = f"-np {slots} {options}"
            # Saving a slot's state before each new prompt would only cost it time.
            fixed = f"-c {slots * context} --cache-ram 0"
            with _serving(program, model, f"{chosen} {fixed}".split()) as server:
                seconds, replies = _ask(*server, [prompts[row] for row in rows], slots, new_tokens)
            print(f"llama-server {chosen}: {seconds:.3f} s", file=sys.stderr)
            return Result(seconds, dict(zip(rows, replies, strict=True)), chosen)

        trial = order[: -(-len(order) // TRIAL_SHARE)]
        return run(min(LLAMA_SETTINGS, key=lambda setting: run(setting, trial).seconds), order)


@contextmanager
def _serving(program: Path, model: Path, settings: list[str]) -> Iterator[tuple[str, int]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [str(program), "-m", str(model), "--host", "127.0.0.1", "--port", str(port)]
    command += ["-t", str(torch.get_num_threads()), *settings]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while True:
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                    break
                except OSError:
                    time.sleep(0.2)
                if server.poll() is not None:
                    sys.exit(f"{program} did not start. Try it by hand with {' '.join(settings)}.")
            yield f"http://127.0.0.1:{port}/completion", server.pid
        finally:
            server.terminate()


def _ask(
    url: str, pid: int, prompts: Prompts, slots: int, new_tokens: int
) -> tuple[float, list[str]]:
    """Each slot takes a run of neighbours. What all share is cached before the clock starts."""

    def complete(slot: int, ids: list[int], limit: int) -> str:
        body = {"prompt": ids, "n_predict": limit, "id_slot": slot, "cache_prompt": True}
        body |= {"temperature": 0, "top_k": 1, "samplers": ["top_k"]}
        body |= {"n_probs": 20 if new_tokens == 1 else 0}
        with urllib.request.urlopen(url, json.dumps(body).encode(), timeout=600) as response:
            return json.load(response)["content"]

    def serve(slot: int) -> list[str]:
        share = prompts[slot * len(prompts) // slots : (slot + 1) * len(prompts) // slots]
        return [complete(slot, ids, new_tokens) for ids in share]

    trunk = list(os.path.commonprefix(prompts))  # type: ignore[arg-type]
    with ThreadPoolExecutor(slots) as pool:
        list(pool.map(lambda slot: complete(slot, trunk, 1), range(slots)))
        start = clock(pid)
        replies = [reply for share in pool.map(serve, range(slots)) for reply in share]
    return (clock(pid) - start) / len(prompts), replies
