"""A float32 matrix product that reads 16-bit weights, compiled for the processor at hand.

torch has none: it would widen the weights first and multiply afterwards, and so wait for memory
and for arithmetic in turn. This kernel fetches the next weights while it multiplies the last.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import torch
from llvmlite import ir
from torch import Tensor

PANEL = 64  # outputs whose weights lie together, one input after another
TOKENS = 6  # with four vectors of sums each, they fill 24 of AVX-512's 32 registers
DEPTH = 512  # inputs widened at once, so that they and the tokens' share stay in the core's cache
F32, I16, I32, I64, POINTER = ir.FloatType(), *map(ir.IntType, (16, 32, 64)), ir.PointerType()


class Job(NamedTuple):
    """What the threads share. The first four are addresses."""

    x: int  # [inputs / depth, tokens, depth]
    panels: int
    out: int  # [tokens, outputs]
    widened: int  # [shares, depth, PANEL]
    tokens: int
    inputs: int
    outputs: int
    depth: int
    shares: int
    taken: int = 0


@cache
def _parallel() -> Any:
    """The entry to torch's own threads. Others would compete with those for the cores."""
    entry = getattr(ctypes.CDLL(None), "GOMP_parallel", None)
    if entry:
        entry.argtypes, entry.restype = [ctypes.c_void_p] * 2 + [ctypes.c_uint] * 2, None
    return entry


def available() -> bool:
    vectors = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return vectors and llvm.get_process_triple().endswith("linux-gnu") and bool(_parallel())


def lay_out(weight: Tensor) -> Tensor:
    """Reorder [outputs, inputs] in place, as [outputs / PANEL, inputs, PANEL]."""
    panels = weight.view(-1, weight.shape[1], PANEL)
    for rows, into in zip(weight.split(16 * PANEL), panels.split(16), strict=True):
        into.copy_(rows.unflatten(0, (-1, PANEL)).mT.clone(memory_format=torch.contiguous_format))
    return panels


def product(x: Tensor, panels: Tensor) -> Tensor:
    """`x @ weight.T`, for float32 `x` [..., inputs] and the panels that `lay_out` made."""
    inputs, outputs = panels.shape[1], len(panels) * PANEL
    if x.dtype != torch.float32 or x.shape[-1] != inputs:  # the kernel checks no bounds
        raise ValueError(f"Expected float32 rows of {inputs}, not {x.dtype} {tuple(x.shape)}.")
    rows = x.reshape(-1, inputs)
    depth = next(size for size in range(DEPTH, 0, -1) if inputs % size == 0)
    tokens, threads = -(-max(len(rows), 1) // TOKENS) * TOKENS, torch.get_num_threads()
    slabs = rows.new_empty(inputs // depth, tokens, depth)
    slabs[:, : len(rows)] = rows.unflatten(1, (-1, depth)).transpose(0, 1)
    slabs[:, len(rows) :] = 0
    out, widened = rows.new_empty(tokens, outputs), rows.new_empty(threads, depth, PANEL)
    addresses = (part.data_ptr() for part in (slabs, panels, out, widened))
    job = Job(*addresses, tokens, inputs, outputs, depth, threads)  # type: ignore[call-arg]
    kernel = _compiled(panels.dtype, torch.backends.cpu.get_cpu_capability() == "AVX512")[0]
    _parallel()(kernel, (ctypes.c_int64 * len(job))(*job), threads, 0)
    return out[: len(rows)].view(*x.shape[:-1], outputs)


@cache
def _compiled(dtype: torch.dtype, avx512: bool) -> tuple[int, Any]:
    """The kernel's address, and the owner of the memory that it lies in."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(
        cpu="x86-64-v4" if avx512 else "x86-64-v3", features="-prefer-256-bit", opt=3
    )
    module = llvm.parse_assembly(str(_Writer(dtype, avx512).module))
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
    passes.getModulePassManager().run(module, passes)
    owner = llvm.create_mcjit_compiler(module, machine)
    owner.finalize_object()
    return owner.get_function_address("work"), owner


class _Writer(ir.IRBuilder):
    """Writes `work(job)`, in which a thread takes shares of the panels until none is left."""

    def __init__(self, dtype: torch.dtype, avx512: bool) -> None:
        function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [POINTER]), "work")
        super().__init__(function.append_basic_block())
        self.dtype, self.lanes, self.vectors = dtype, *((16, 4) if avx512 else (8, 2))
        self.vector = ir.VectorType(F32, self.lanes)
        self.sums = [[self.alloca(self.vector) for _ in range(self.vectors)] for _ in range(TOKENS)]
        fields = [self.at(function.args[0], I64, i) for i in range(len(Job._fields))]
        self.job: Any = Job(
            *(self.load(f, typ=I64 if i > 3 else POINTER) for i, f in enumerate(fields))
        )
        with self.loop(self.job.shares):
            share = self.atomic_rmw("add", fields[-1], I64(1), "monotonic")
            with self.if_then(self.icmp_signed("<", share, self.job.shares)):
                self.share(share)
        self.ret_void()

    def share(self, share: Any) -> None:
        job = self.job
        count = self.sdiv(job.outputs, I64(PANEL))
        first, end = (
            self.sdiv(self.times(count, self.add(share, I64(i))), job.shares) for i in (0, 1)
        )
        widened = self.at(job.widened, F32, self.times(share, job.depth, PANEL))
        with self.loop(job.inputs, job.depth) as start, self.loop(end, first=first) as panel:
            weights = self.at(
                job.panels, I16, self.times(panel, job.inputs, PANEL), self.times(start, PANEL)
            )
            ahead = self.at(weights, I16, self.times(job.inputs, PANEL))
            self.widen(weights, widened, ahead)
            # That asked for half of the next panel. Each step of the sums asks for `pace` more.
            ahead = self.at(ahead, I16, self.times(job.depth, PANEL // 2))
            pace = self.add(self.sdiv(I64(PANEL // 2 * TOKENS - 1), job.tokens), I64(1))
            with (
                self.loop(job.tokens, TOKENS) as token,
                self.loop(PANEL, self.lanes * self.vectors) as column,
            ):
                x = self.at(job.x, F32, self.times(start, job.tokens), self.times(token, job.depth))
                out = self.at(
                    job.out, F32, self.times(token, job.outputs), self.times(panel, PANEL), column
                )
                fetched = self.times(self.sdiv(token, I64(TOKENS)), job.depth, pace)
                self.multiply(
                    x, self.at(widened, F32, column), out, self.at(ahead, I16, fetched), pace
                )
                self.keep(out, self.icmp_signed("==", start, I64(0)))

    def widen(self, weights: Any, widened: Any, ahead: Any) -> None:
        kind = ir.VectorType(I16 if self.dtype == torch.bfloat16 else ir.HalfType(), self.lanes)
        with self.loop(self.job.depth) as k:
            self.prefetch(self.at(ahead, I16, self.times(k, PANEL // 2)))
            for i in range(0, PANEL, self.lanes):
                narrow = self.load(
                    self.at(weights, I16, self.times(k, PANEL), i), typ=kind, align=2
                )
                if self.dtype == torch.bfloat16:  # which is the upper half of a float32
                    bits = ir.VectorType(I32, self.lanes)
                    wide = self.bitcast(self.shl(self.zext(narrow, bits), bits(16)), self.vector)
                else:
                    wide = self.fpext(narrow, self.vector)
                self.store(wide, self.at(widened, F32, self.times(k, PANEL), i), align=4)

    def multiply(self, x: Any, widened: Any, out: Any, ahead: Any, pace: Any) -> None:
        job = self.job
        for total, place in self.places(out):
            self.store(self.vector(None), total)
            self.prefetch(place)
        with self.loop(job.depth) as k:
            self.prefetch(self.at(ahead, I16, self.times(k, pace)))
            weights = [
                self.load(
                    self.at(widened, F32, self.times(k, PANEL), i * self.lanes),
                    typ=self.vector,
                    align=4,
                )
                for i in range(self.vectors)
            ]
            for token, sums in enumerate(self.sums):
                value = self.load(self.at(x, F32, self.times(job.depth, token), k), typ=F32)
                one = self.insert_element(self.vector(None), value, I32(0))
                spread = self.shuffle_vector(one, one, ir.VectorType(I32, self.lanes)(None))
                for total, weight in zip(sums, weights, strict=True):
                    term = self.fmul(spread, weight, flags=["contract"])
                    self.store(self.fadd(self.load(total), term, flags=["contract"]), total)

    def keep(self, out: Any, first: Any) -> None:
        for total, place in self.places(out):
            before = self.select(
                first, self.vector(None), self.load(place, typ=self.vector, align=4)
            )
            self.store(self.fadd(before, self.load(total)), place, align=4)

    def places(self, out: Any) -> Iterator[tuple[Any, Any]]:
        for token, sums in enumerate(self.sums):
            for i, total in enumerate(sums):
                yield total, self.at(out, F32, self.times(self.job.outputs, token), i * self.lanes)

    def prefetch(self, address: Any) -> None:
        """Into the second cache. A hint, and so harmless past the end of the weights."""
        kind = ir.FunctionType(ir.VoidType(), [POINTER, I32, I32, I32])
        hint = self.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        self.call(hint, [address, I32(0), I32(2), I32(1)])

    def at(self, address: Any, kind: Any, *offsets: Any) -> Any:
        for offset in offsets:
            address = self.gep(address, [_number(offset)], source_etype=kind)
        return address

    def times(self, value: Any, *factors: Any) -> Any:
        for factor in factors:
            value = self.mul(value, _number(factor))
        return value

    @contextmanager
    def loop(self, end: Any, step: Any = 1, first: Any = 0) -> Iterator[Any]:
        before = self.block
        test, body, after = (self.append_basic_block() for _ in range(3))
        self.branch(test)
        self.position_at_end(test)
        index = self.phi(I64)
        index.add_incoming(_number(first), before)
        self.cbranch(self.icmp_signed("<", index, _number(end)), body, after)
        self.position_at_end(body)
        yield index
        index.add_incoming(self.add(index, _number(step)), self.block)
        self.branch(test)
        self.position_at_end(after)


def _number(value: Any) -> Any:
    return I64(value) if isinstance(value, int) else value
