"""The kernels' code, written in LLVM's language. `kernel.py` lays out what they read."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import torch
from llvmlite import ir

from thin_evidence.asking.model.tiling import BLOCK, PANEL, ROWS, STEP

F32, I16, I32, I64, POINTER = ir.FloatType(), *map(ir.IntType, (16, 32, 64)), ir.PointerType()


class Compiled(NamedTuple):
    address: int
    owner: Any  # of the memory that the code lies in


class Writer(ir.IRBuilder):
    """Writes `work(job)`, in which a thread takes shares of the job until none is left."""

    arrays: tuple[str, ...]
    numbers: tuple[str, ...]

    def __init__(self, avx512: bool) -> None:
        function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [POINTER]), "work")
        super().__init__(function.append_basic_block())
        self.avx512 = avx512
        self.span = 64 if avx512 else 16  # the sums of one row that fit in registers

    def share(self, share: Any) -> None:
        raise NotImplementedError

    def compile(self) -> Compiled:
        names = [*self.arrays, *self.numbers, "shares"]
        *fields, taken = (self.at(self.function.args[0], I64, i) for i in range(len(names) + 1))
        self.job = SimpleNamespace()
        for name, field in zip(names, fields, strict=True):
            setattr(self.job, name, self.load(field, typ=POINTER if name in self.arrays else I64))
        with self.loop(self.job.shares):
            share = self.atomic_rmw("add", taken, I64(1), "monotonic")
            with self.if_then(self.icmp_signed("<", share, self.job.shares)):
                self.share(share)
        self.ret_void()

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine(
            cpu="x86-64-v4" if self.avx512 else "x86-64-v3", features="-prefer-256-bit", opt=3
        )
        module = llvm.parse_assembly(str(self.module))
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
        passes.getModulePassManager().run(module, passes)
        owner = llvm.create_mcjit_compiler(module, machine)
        owner.finalize_object()
        return Compiled(owner.get_function_address("work"), owner)

    def sums(self, vectors: int, lanes: int) -> list[list[Any]]:
        zero = ir.VectorType(F32, lanes)(None)
        return [[self.variable(zero) for _ in range(vectors)] for _ in range(ROWS)]

    def gather(self, sums: list[list[Any]], values: Sequence[Any], vectors: Sequence[Any]) -> None:
        """One step of a product: add each row's value times each vector, given their addresses."""
        lanes = sums[0][0].allocated_type.count
        loaded = [self.read(address, lanes) for address in vectors]
        for address, row in zip(values, sums, strict=True):
            value = self.spread(self.load(address, typ=F32), lanes)
            for total, vector in zip(row, loaded, strict=True):
                self.store(self.fused(value, vector, self.load(total)), total)

    def fused(self, a: Any, b: Any, plus: Any) -> Any:
        return self.fadd(plus, self.fmul(a, b, flags=["contract"]), flags=["contract"])

    def spread(self, value: Any, lanes: int) -> Any:
        zero = ir.VectorType(F32, lanes)(None)
        one = self.insert_element(zero, value, I32(0))
        return self.shuffle_vector(one, one, ir.VectorType(I32, lanes)(None))

    def read(self, address: Any, lanes: int) -> Any:
        return self.load(address, typ=ir.VectorType(F32, lanes), align=4)

    def variable(self, value: Any) -> Any:
        here = self.block
        self.position_at_start(self.function.entry_basic_block)  # only those become registers
        place = self.alloca(value.type)
        self.position_at_end(here)
        self.store(value, place)
        return place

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


class Product(Writer):
    """A share is some of the panels. It fetches the next weights while it multiplies the last."""

    # x [tokens, inputs]; out [whole tiles of tokens, outputs]; widened [shares, depth, PANEL]
    arrays = ("x", "panels", "out", "widened")
    numbers = ("tokens", "inputs", "outputs", "depth")

    def __init__(self, avx512: bool, dtype: torch.dtype) -> None:
        super().__init__(avx512)
        self.dtype, self.lanes = dtype, 16 if avx512 else 8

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
            pace = self.add(self.sdiv(I64(PANEL // 2 * ROWS - 1), job.tokens), I64(1))
            with self.loop(job.tokens, ROWS) as token, self.loop(PANEL, self.span) as column:
                x = [self.at(self.input(token, row), F32, start) for row in range(ROWS)]
                out = self.at(
                    job.out, F32, self.times(token, job.outputs), self.times(panel, PANEL), column
                )
                fetched = self.times(self.sdiv(token, I64(ROWS)), job.depth, pace)
                sums = self.multiply(
                    x, self.at(widened, F32, column), out, self.at(ahead, I16, fetched), pace
                )
                self.keep(sums, out, self.icmp_signed("==", start, I64(0)))

    def input(self, first: Any, row: int) -> Any:
        """A tile's row of `x`. The last tile is filled up with copies of its first token."""
        token = self.add(first, I64(row))
        token = self.select(self.icmp_signed("<", token, self.job.tokens), token, first)
        return self.at(self.job.x, F32, self.times(token, self.job.inputs))

    def widen(self, weights: Any, widened: Any, ahead: Any) -> None:
        kind = ir.VectorType(I16 if self.dtype == torch.bfloat16 else ir.HalfType(), self.lanes)
        vector = ir.VectorType(F32, self.lanes)
        with self.loop(self.job.depth) as k:
            self.prefetch(self.at(ahead, I16, self.times(k, PANEL // 2)))
            for i in range(0, PANEL, self.lanes):
                narrow = self.load(
                    self.at(weights, I16, self.times(k, PANEL), i), typ=kind, align=2
                )
                if self.dtype == torch.bfloat16:  # which is the upper half of a float32
                    bits = ir.VectorType(I32, self.lanes)
                    wide = self.bitcast(self.shl(self.zext(narrow, bits), bits(16)), vector)
                else:
                    wide = self.fpext(narrow, vector)
                self.store(wide, self.at(widened, F32, self.times(k, PANEL), i), align=4)

    def multiply(self, x: Any, widened: Any, out: Any, ahead: Any, pace: Any) -> list[list[Any]]:
        depth, sums = self.job.depth, self.sums(self.span // self.lanes, self.lanes)
        for _, place in self.places(sums, out):
            self.prefetch(place)
        with self.loop(depth) as k:
            self.prefetch(self.at(ahead, I16, self.times(k, pace)))
            weights = self.at(widened, F32, self.times(k, PANEL))
            self.gather(
                sums,
                [self.at(row, F32, k) for row in x],
                [self.at(weights, F32, i) for i in range(0, self.span, self.lanes)],
            )
        return sums

    def keep(self, sums: list[list[Any]], out: Any, first: Any) -> None:
        for total, place in self.places(sums, out):
            before = self.select(first, total.allocated_type(None), self.read(place, self.lanes))
            self.store(self.fadd(before, self.load(total)), place, align=4)

    def places(self, sums: list[list[Any]], out: Any) -> Iterator[tuple[Any, Any]]:
        for token, row in enumerate(sums):
            for i, total in enumerate(row):
                yield total, self.at(out, F32, self.times(self.job.outputs, token), i * self.lanes)

    def prefetch(self, address: Any) -> None:
        """Into the second cache. A hint, and so harmless past the end of the weights."""
        kind = ir.FunctionType(ir.VoidType(), [POINTER, I32, I32, I32])
        hint = self.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        self.call(hint, [address, I32(0), I32(2), I32(1)])


class Attention(Writer):
    """A share is some of the tiles. Each scores its blocks, weighs them, and mixes their values."""

    # scores [shares, most, ROWS, BLOCK]; the last five are a `Sight`
    arrays: tuple[str, ...] = ("query", "keys", "values", "out", "scores", "scale")
    arrays += ("tokens", "heads", "counts", "blocks", "masks")
    numbers = ("tiles", "most", "kv_heads", "group", "all_blocks")
    vector = ir.VectorType(F32, BLOCK)

    def __init__(self, avx512: bool, key_size: int, value_size: int) -> None:
        super().__init__(avx512)
        self.key_size, self.value_size = key_size, value_size

    def share(self, share: Any) -> None:
        job = self.job
        self.scores = self.at(job.scores, F32, self.times(share, job.most, ROWS * BLOCK))
        with self.loop(job.kv_heads) as head, self.loop(job.tiles, job.shares, share) as tile:
            self.head, self.tile, self.count = head, tile, self.number(job.counts, tile)
            rows = []
            for row in range(ROWS):
                query = self.add(self.times(tile, ROWS), I64(row))
                token, own = self.number(job.tokens, query), self.number(job.heads, query)
                shared = self.add(self.times(token, job.kv_heads), head)
                rows.append(self.add(self.times(shared, job.group), own))
            self.score([self.at(job.query, F32, self.times(row, self.key_size)) for row in rows])
            outs = [self.at(job.out, F32, self.times(row, self.value_size)) for row in rows]
            self.mix(outs, self.weigh())

    def score(self, queries: list[Any]) -> None:
        job, step = self.job, min(STEP, self.span // BLOCK)
        scale = self.spread(self.load(job.scale, typ=F32), BLOCK)
        with self.loop(self.count, step) as first:
            nths = [self.add(first, I64(i)) for i in range(step)]
            keys = [self.stored(job.keys, nth, self.key_size) for nth in nths]
            sums = self.sums(step, BLOCK)
            with self.loop(self.key_size) as k:
                self.gather(
                    sums,
                    [self.at(query, F32, k) for query in queries],
                    [self.at(block, F32, self.times(k, BLOCK)) for block in keys],
                )
            masks = self.at(job.masks, I16, self.times(self.tile, job.most, ROWS))
            for row, totals in enumerate(sums):
                for nth, total in zip(nths, totals, strict=True):
                    bits = self.load(self.at(masks, I16, self.times(nth, ROWS), row), typ=I16)
                    seen = self.bitcast(bits, ir.VectorType(ir.IntType(1), BLOCK))
                    score = self.fmul(self.load(total), scale)
                    score = self.select(seen, score, self.constant(-math.inf))
                    self.store(score, self.scored(nth, row), align=4)

    def weigh(self) -> list[Any]:
        """Turn the scores into weights, and return each row's total."""
        tops = [self.variable(self.constant(-math.inf)) for _ in range(ROWS)]
        with self.loop(self.count) as nth:
            for row, top in enumerate(tops):
                score = self.read(self.scored(nth, row), BLOCK)
                self.store(self.larger(self.load(top), score), top)
        tops = [self.across(self.larger, self.load(top)) for top in tops]
        totals = [self.variable(self.constant(0)) for _ in range(ROWS)]
        with self.loop(self.count) as nth:
            for row, (top, total) in enumerate(zip(tops, totals, strict=True)):
                place = self.scored(nth, row)
                weight = self.exp(self.fsub(self.read(place, BLOCK), top))
                self.store(weight, place, align=4)
                self.store(self.fadd(self.load(total), weight), total)
        return [self.extract_element(self.across(self.fadd, self.load(x)), I32(0)) for x in totals]

    def mix(self, outs: list[Any], totals: list[Any]) -> None:
        size = self.value_size
        span = math.gcd(size, self.span)
        lanes = min(span, BLOCK)
        with self.loop(size, span) as column:
            sums = self.sums(span // lanes, lanes)
            with self.loop(self.count) as nth:
                block = self.at(self.stored(self.job.values, nth, size), F32, column)
                with self.loop(BLOCK) as slot:
                    values = self.at(block, F32, self.times(slot, size))
                    self.gather(
                        sums,
                        [self.at(self.scored(nth, row), F32, slot) for row in range(ROWS)],
                        [self.at(values, F32, i) for i in range(0, span, lanes)],
                    )
            for out, total, row in zip(outs, totals, sums, strict=True):
                part = self.spread(self.fdiv(F32(1), total), lanes)
                for i, mixed in enumerate(row):
                    place = self.at(out, F32, column, i * lanes)
                    self.store(self.fmul(self.load(mixed), part), place, align=4)

    def exp(self, x: Any) -> Any:
        """To float32's precision, for x of at most 0, as 2**n * exp(rest). LLVM's is scalar."""
        # Adding this rounds to a whole number, and leaves the exponent of 2**n in the last bits.
        shift, bits = self.constant(1.5 * 2**23 + 127), ir.VectorType(I32, BLOCK)
        shifted = self.fused(x, self.constant(1 / math.log(2)), shift)
        n, rest = self.fsub(shifted, shift), x
        for part in (355 / 512, math.log(2) - 355 / 512):  # the first product is exact
            rest = self.fused(n, self.constant(-part), rest)
        series = self.constant(1 / math.factorial(7))
        for power in reversed(range(7)):
            series = self.fused(series, rest, self.constant(1 / math.factorial(power)))
        scale = self.bitcast(self.shl(self.bitcast(shifted, bits), bits(23)), self.vector)
        nothing = self.fcmp_ordered("<", x, self.constant(-80))  # a NaN passes, to be reported
        return self.select(nothing, self.constant(0), self.fmul(series, scale))

    def across(self, combine: Callable[[Any, Any], Any], x: Any) -> Any:
        """All of a vector's lanes combined, in each lane."""
        for distance in (8, 4, 2, 1):
            swapped = ir.VectorType(I32, BLOCK)([I32(i ^ distance) for i in range(BLOCK)])
            x = combine(x, self.shuffle_vector(x, x, swapped))
        return x

    def larger(self, a: Any, b: Any) -> Any:
        return self.select(self.fcmp_ordered(">", a, b), a, b)

    def constant(self, value: float) -> Any:
        return self.vector([F32(float(value))] * BLOCK)

    def number(self, array: Any, *offsets: Any) -> Any:
        return self.load(self.at(array, I64, *offsets), typ=I64)

    def stored(self, array: Any, nth: Any, size: int) -> Any:
        """Where the keys or values of the tile's `nth` block begin."""
        block = self.number(self.job.blocks, self.times(self.tile, self.job.most), nth)
        block = self.add(self.times(self.head, self.job.all_blocks), block)
        return self.at(array, F32, self.times(block, BLOCK * size))

    def scored(self, nth: Any, row: int) -> Any:
        return self.at(self.scores, F32, self.times(nth, ROWS * BLOCK), row * BLOCK)


def _number(value: Any) -> Any:
    return I64(value) if isinstance(value, int) else value
