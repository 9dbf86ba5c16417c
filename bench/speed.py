"""`make bench`: the engine beside llama-server and the matrix product, in one run.

docs/performance.md gives the method. Run it on an otherwise idle machine, or else with
OMP_NUM_THREADS=1, which counts CPU time.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import torch

import peers
from thin_evidence.asking.model.adviser import LocalAdviser
from thin_evidence.asking.model.readout import Readout, Scores, Writing
from thin_evidence.asking.model.tree import Plan
from thin_evidence.study import Study

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = 288
NEW_TOKENS = 24
SYSTEM = "You are a financial adviser. Answer with a percentage."
LEVELS = ["L0", "L4", "L5"]
WORKLOADS = {
    # Nearly all prefill. Each persona keeps one case, so only its three levels share much.
    "answer-first": """
system_prompt: system.txt
rationale: false
answer: expected
personas: 960
profiles: 960
per_profile: 2
""",
    # A system prompt of 1,000 tokens, and a persona's cases together: mostly writing replies.
    "free": f"""
system_prompt: glossary
readout: free
max_new_tokens: {NEW_TOKENS}
""",
}
MOST_PROMPTS = 960 * len(LEVELS)


class Run(NamedTuple):
    prompts: list[list[int]]
    replies: list[str]
    seconds: float  # a prompt
    tokens: float  # computed for a prompt
    flops: float  # useful ones, a second
    peak_gb: float


class Counted:
    """A readout that counts the tokens which another feeds back, and those that it scores."""

    def __init__(self, inner: Readout) -> None:
        self.inner, self.fed, self.scored = inner, 0, 0
        self.opening, self.lead, self.room = inner.opening, inner.lead, inner.room

    def write(self, scores: Scores) -> Writing:
        writing = self.inner.write(scores)
        self.scored += 1
        try:
            feed = next(writing)
            while True:
                self.fed += len(feed.tokens)
                self.scored += feed.scored
                feed = writing.send((yield feed))
        except StopIteration as done:
            return done.value


def workload(name: str, model: str, count: int) -> tuple[LocalAdviser, list[str]]:
    """An adviser, and the first `count` distinct prompts, persona by persona."""
    with tempfile.TemporaryDirectory() as folder:
        params = Path(folder, "bench.yml")
        params.write_text(f"model: {model}\ndevice: cpu{WORKLOADS[name]}")
        Path(folder, "system.txt").write_text(SYSTEM)
        study = Study(params, folder)
        cells = study.cells.sort_values("persona_id", kind="stable")
        if name == "answer-first":
            cells = cells[cells["level"].isin(LEVELS)].drop_duplicates(["persona_id", "level"])
        return LocalAdviser.for_study(study), cells["user"].unique()[:count].tolist()


def useful_flops(config: Any, plan: Plan, fed: int, scored: int) -> float:
    """Products with the weights, attention to visible tokens, and logits that are read.

    Of the last block, a token without logits needs only its key and its value.
    """
    width, tokens = config.hidden_size, plan.tokens + fed
    kv_width = width // config.num_attention_heads * config.num_key_value_heads
    lengths = [prompt.length for prompt in plan.prompts]
    visible = sum(range(plan.trunk + 1)) + fed * sum(lengths) / len(lengths)
    visible += sum(sum(range(s + 1, n + 1)) for s, n in zip(plan.shared, lengths, strict=False))
    keys = 2 * kv_width * config.num_hidden_layers * tokens
    rest = 2 * width + 3 * config.intermediate_size + 2 * visible / tokens
    rest *= (config.num_hidden_layers - 1) * tokens + scored
    return 2 * width * (keys + rest + scored * config.vocab_size)


def engine_run(name: str, model: str, count: int) -> Run:
    adviser, users = workload(name, model, count)
    readout = Counted(adviser.readout())  # loads the weights
    start = peers.clock()
    written = dict(adviser.write(users, readout=readout))
    seconds = peers.clock() - start
    prompts = adviser.encode(users)
    plan = Plan(prompts, range(len(users)), 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    lead = adviser.chat.decode(readout.lead)
    return Run(
        [prompt.ids.tolist() for prompt in prompts],
        [written[row].reply.removeprefix(lead) for row in range(len(users))],
        seconds / len(users),
        (plan.tokens + readout.fed) / len(users),
        useful_flops(adviser.config, plan, readout.fed, readout.scored) / seconds,
        peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024),
    )


def measure(name: str, model: str, count: int) -> Run:
    """In a process of its own, so that peak memory is this run's alone."""
    print(f"Running {model} on {count} {name} prompts...", file=sys.stderr)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(engine_run, name, model, count).result()


def matrix_product_flops(size: int = 2048) -> list[float]:
    """The best of twenty products by each library that torch has, its default first."""
    a = torch.randn(size, size)
    products = [lambda: a @ a]
    if torch.backends.mkldnn.is_available():
        packed = torch.ops.mkldnn._reorder_linear_weight(a, size)
        products.append(lambda: torch.ops.mkldnn._linear_pointwise(a, packed, None, "none", [], ""))
    times = (timeit.repeat(product, timer=peers.clock, number=1, repeat=20) for product in products)
    return [2 * size**3 / min(seconds) for seconds in times]


def compare(name: str, ours: Run, peer: peers.Result, whole: bool) -> None:
    """A peer that writes one token has only the first of an answer's digits."""
    agree = sum(
        ours.replies[row] == reply if whole else bool(reply) and ours.replies[row].startswith(reply)
        for row, reply in peer.replies.items()
    )
    print(
        f"  {name} ({peer.settings}): {peer.seconds:.3f} s a prompt; the engine is "
        f"{peer.seconds / ours.seconds:.1f}x as fast; identical "
        f"{'replies' if whole else 'first tokens'} {agree}/{len(peer.replies)}"
    )


def report(name: str, model: str, count: int, llama_server: Path | None) -> Run:
    before = matrix_product_flops()
    run = measure(name, model, count)
    products = list(map(max, before, matrix_product_flops()))
    length = sum(map(len, run.prompts)) / len(run.prompts)
    print(
        f"{name}: {len(run.prompts)} prompts of {length:.0f} tokens; {run.tokens:.1f} computed and "
        f"{run.seconds:.4f} s a prompt; peak {run.peak_gb:.2f} GB\n"
        f"  useful work: {run.flops / 1e9:.0f} GFLOP/s, {run.flops / max(products):.0%} of the "
        f"fastest matrix product's {max(products) / 1e9:.0f} (torch's default product: "
        f"{products[0] / 1e9:.0f})"
    )
    free = name == "free"
    if free:
        compare("padded generate", run, peers.padded_generate(model, run.prompts, NEW_TOKENS), free)
    if llama_server:
        peer = peers.llama_server(llama_server, model, run.prompts, NEW_TOKENS if free else 1)
        compare("llama-server", run, peer, free)
    else:
        print("  llama-server: left out. Give a native build with `make bench LLAMA_SERVER=path`.")
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-server", type=Path, help="a natively built llama-server")
    parser.add_argument("--model", default=SMALL, help="a hub name")
    parser.add_argument("--prompts", type=int, default=PROMPTS)
    parser.add_argument(
        "--parts", nargs="+", choices=[*WORKLOADS, "scale"], default=["answer-first"]
    )
    args = parser.parse_args()
    if args.llama_server and not args.llama_server.is_file():
        parser.error(f"{args.llama_server} is not a file. Give the llama-server program itself.")
    if args.llama_server and (reason := peers.llama_obstacle(args.model)):
        parser.error(f"{reason} Leave out --llama-server.")
    most = MOST_PROMPTS // (10 if "scale" in args.parts else 1)
    if not 1 <= args.prompts <= most:
        parser.error(f"--prompts is {args.prompts}. Give 1 to {most}.")

    runs = {
        name: report(name, args.model, args.prompts, args.llama_server)
        for name in WORKLOADS
        if name in args.parts
    }
    if "scale" in args.parts:
        one = runs.get("answer-first") or measure("answer-first", args.model, args.prompts)
        ten = measure("answer-first", args.model, 10 * args.prompts)
        agree = sum(a == b for a, b in zip(one.replies, ten.replies, strict=False))
        print(
            f"scale: at ten times the prompts, {ten.seconds:.4f} s a prompt "
            f"({ten.seconds / one.seconds - 1:+.0%}); peak {ten.peak_gb:.2f} GB "
            f"({ten.peak_gb / one.peak_gb - 1:+.0%}); identical replies {agree}/{len(one.replies)}"
        )


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    main()
