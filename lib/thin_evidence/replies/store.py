"""Raw replies on disk: append-only Parquet shards, one folder for each recipe (docs/store.md)."""

import hashlib
import json
import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from thin_evidence.errors import UserError

log = logging.getLogger(__name__)

FORMAT = 1
SCHEMA = pa.schema(
    [
        ("prompt_id", pa.string()),
        ("user", pa.string()),
        ("reply", pa.string()),
        ("finish_reason", pa.string()),
        ("expected", pa.float64()),
        ("valid_mass", pa.float64()),
        ("served_by", pa.string()),
    ]
)
# Only in shards that have a value for it, so that every release reads the others.
PROBABILITIES = "choice_probabilities"


@dataclass(frozen=True)
class Reply:
    prompt_id: str
    user: str
    reply: str
    finish_reason: str | None = None
    expected: float | None = None
    valid_mass: float | None = None
    served_by: str | None = None
    choice_probabilities: str | None = None  # a JSON object


@dataclass(frozen=True)
class Recipe:
    """All that shapes a reply except the user turn. Change any of it, and we ask again."""

    source: str
    model: str
    system: str
    revision: str | None = None
    precision: str | None = None
    decoding: dict[str, Any] = field(default_factory=dict)
    intervention: dict[str, Any] = field(default_factory=dict)
    repeat: int = 0

    @property
    def key(self) -> str:
        return digest(json.dumps(asdict(self), sort_keys=True).encode())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


class Store:
    """Reads `folder` and any `borrowed` folders; writes to `folder` alone."""

    def __init__(self, folder: Path, borrowed: Sequence[Path] = ()) -> None:
        self.folder = folder.resolve()
        self.folders = list(dict.fromkeys([*(b.resolve() for b in borrowed), self.folder]))
        self._lock = FileLock(self.folder / "store.lock")

    def recipes(self) -> list[Recipe]:
        """Every recipe with replies here, the most recently extended first."""
        found = []
        for shelf in (s for folder in self.folders for s in folder.glob("*/")):
            newest = max((shard.name for shard in shelf.glob("*.parquet*")), default="")
            if (header := self._header(shelf)) and newest:
                found.append((newest, Recipe(**header["recipe"])))
        return [recipe for _, recipe in sorted(found, key=lambda pair: pair[0], reverse=True)]

    def read(self, recipe: Recipe) -> pd.DataFrame:
        """One row for each prompt. Where two shards hold the same prompt, the later one counts."""
        tables = [table.replace_schema_metadata() for table in self._tables(recipe)]
        whole = pa.concat_tables([SCHEMA.empty_table(), *tables], promote_options="default")
        return whole.to_pandas().drop_duplicates("prompt_id", keep="last", ignore_index=True)

    def notes(self, recipe: Recipe) -> pd.DataFrame:
        """One row for each shard: its number of replies, and what its writer noted."""
        return pd.DataFrame(
            {"replies": len(table)} | _shard_header(table)["notes"]
            for table in self._tables(recipe)
        )

    def append(
        self, recipe: Recipe, replies: Sequence[Reply], notes: Mapping[str, Any] | None = None
    ) -> None:
        """Add one shard, whole or not at all."""
        header, schema = {"format": FORMAT, "recipe": asdict(recipe)}, SCHEMA
        if any(reply.choice_probabilities for reply in replies):
            schema = schema.append(pa.field(PROBABILITIES, pa.string()))
        table = pa.Table.from_pylist([asdict(reply) for reply in replies], schema)
        data = _to_shard(table, header | {"notes": notes or {}})
        shelf = self.folder / recipe.key
        # The clock orders shards, but a later shard must win even if the clock was set back.
        stamps = [s.name[:20] for f in self.folders for s in (f / recipe.key).glob("*.parquet")]
        stamp = max([time.time_ns(), *(int(s) + 1 for s in stamps if s.isdigit())])
        if not (shelf / "recipe.json").exists():
            write_whole(shelf / "recipe.json", json.dumps(header, indent=2).encode() + b"\n")
        write_whole(shelf / f"{stamp:020}-{digest(data)}.parquet", data)

    def compact(self) -> tuple[int, int]:
        """Join each run of our own shards whose notes differ only in `seconds`. Returns the number
        of shards before and after. What `read` gives stays the same at every moment."""
        before = after = 0
        with self.locked():
            for shelf in sorted(self.folder.glob("*/")):
                found = ((shard, self._open(shard)) for shard in sorted(shelf.glob("*.parquet")))
                whole = [(shard, table) for shard, table in found if table is not None]
                for _, run in groupby(whole, lambda pair: _timeless(pair[1])):
                    shards, tables = zip(*run, strict=True)
                    before, after = before + len(shards), after + 1
                    if shards[1:]:
                        _join(shards, tables)
        return before, after

    def save_derived(self, recipe: Recipe, name: str, frame: pd.DataFrame) -> None:
        """Keep a table that was computed from the model, such as probe scores or directions."""
        header = json.dumps({"format": FORMAT, "recipe": asdict(recipe)})
        table = pa.Table.from_pandas(frame, preserve_index=False)
        data = to_parquet(table.replace_schema_metadata({"thin_evidence": header}))
        write_whole(self.folder / "derived" / recipe.key / f"{name}-{digest(data)}.parquet", data)

    def derived(self, recipe: Recipe, name: str) -> pd.DataFrame | None:
        shelves = [folder / "derived" / recipe.key for folder in self.folders]
        files = (file for shelf in shelves for file in sorted(shelf.glob(f"{name}-*.parquet")))
        return next((t.to_pandas() for file in files if (t := self._open(file)) is not None), None)

    def mark(self, recipe: Recipe, name: str, facts: Mapping[str, Any]) -> None:
        """Keep what was learnt about a recipe's replies after they were stored."""
        write_whole(self.folder / recipe.key / f"{name}.json", json.dumps(facts).encode() + b"\n")

    def marks(self, recipe: Recipe, name: str) -> list[dict[str, Any]]:
        """One from each folder that has it, our own last."""
        found = []
        for path in (folder / recipe.key / f"{name}.json" for folder in self.folders):
            try:
                found += [dict(json.loads(path.read_bytes()))] if path.exists() else []
            except (ValueError, TypeError):
                raise UserError(f"{path} is damaged. Restore it, or delete it.") from None
        return found

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs waiting, so that no prompt is paid for twice. Ends with the process."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(timeout=0)
        except Timeout:
            log.warning("Another run is writing to %s. Waiting for it to finish.", self.folder)
            self._lock.acquire()
        except OSError as error:
            raise _cannot_write(self.folder, error) from None
        try:
            yield
        finally:
            self._lock.release()

    def _tables(self, recipe: Recipe) -> list[pa.Table]:
        shelves = [folder / recipe.key for folder in self.folders]
        for shelf in shelves:
            self._header(shelf)
        shards = sorted((s for f in shelves for s in f.glob("*.parquet")), key=lambda s: s.name)
        tables = [table for shard in shards if (table := self._open(shard)) is not None]
        # Those that went meanwhile may have been joined into one that we did not list.
        gone = len(tables) < len(shards) and not all(map(os.path.lexists, shards))
        return self._tables(recipe) if gone else tables

    def _header(self, shelf: Path) -> dict[str, Any] | None:
        """`recipe.json`, or failing that the copy that every shard carries."""
        try:
            header = json.loads((shelf / "recipe.json").read_bytes())
            _check_format(shelf, header)
            if Recipe(**header["recipe"]).key == shelf.name:
                return header
        except (OSError, ValueError, KeyError, TypeError):
            pass
        tables = (self._open(shard) for shard in sorted(shelf.glob("*.parquet")))
        return next((_shard_header(table) for table in tables if table is not None), None)

    def _open(self, shard: Path) -> pa.Table | None:
        try:
            data = shard.read_bytes()
        except FileNotFoundError:  # another run has just set it aside
            return None
        except OSError as error:
            raise UserError(f"Cannot read {shard}: {error.strerror}. Check its rights.") from None
        try:
            table = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
            _check_format(shard, _shard_header(table))
            if shard.stem.endswith(digest(data)):
                return table
        except (pa.ArrowException, OSError, ValueError, KeyError, TypeError):
            pass
        fate = "left out"
        if shard.is_relative_to(self.folder) and os.access(shard.parent, os.W_OK):
            fate = f"set aside as {shard.replace(f'{shard}.damaged').name}"
        log.warning("%s is damaged and is %s. What it held counts as missing.", shard, fate)
        return None


def to_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_statistics=False)
    return sink.getvalue().to_pybytes()


def _timeless(table: pa.Table) -> dict[str, Any]:
    header = _shard_header(table)
    return header | {"notes": {k: k == "seconds" or v for k, v in header["notes"].items()}}


def _join(shards: Sequence[Path], tables: Sequence[pa.Table]) -> None:
    """The whole is written before any part goes, and takes the place of the last."""
    header = _shard_header(tables[0])
    if "seconds" in header["notes"]:
        header["notes"]["seconds"] = sum(_shard_header(own)["notes"]["seconds"] for own in tables)
    bare = [table.replace_schema_metadata() for table in tables]
    data = _to_shard(pa.concat_tables(bare, promote_options="default"), header, level=19)
    write_whole(shards[-1].with_name(f"{shards[-1].name[:20]}-{digest(data)}.parquet"), data)
    for shard in shards:
        shard.unlink()


def _to_shard(table: pa.Table, header: Mapping[str, Any], level: int | None = None) -> bytes:
    """Without Arrow's own schema, whose copy of the header is half of a slow model's shard."""
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression="zstd",
        compression_level=level,
        write_statistics=False,
        store_schema=False,
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"thin_evidence": json.dumps(header)})
    return sink.getvalue().to_pybytes()


def write_whole(path: Path, data: bytes) -> None:
    """Write so that a reader, or a run after a crash, sees the whole file or none of it."""
    partial = path.with_name(f".{os.getpid()}-{time.time_ns()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise _cannot_write(path.parent, error) from None


def _cannot_write(folder: Path, error: OSError) -> UserError:
    return UserError(
        f"Cannot write to {folder}: {error.strerror}. Free some space or choose another folder, "
        "then run the same command again. What was stored so far is kept."
    )


def _shard_header(table: pa.Table) -> dict[str, Any]:
    return json.loads(table.schema.metadata[b"thin_evidence"])


def _check_format(path: Path, header: Mapping[str, Any]) -> None:
    if header["format"] > FORMAT:
        raise UserError(
            f"{path} is in store format {header['format']}, and this release reads up to "
            f"format {FORMAT}. Upgrade thin-evidence."
        )
