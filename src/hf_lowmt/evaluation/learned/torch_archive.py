"""The tensors in a file of torch.save, read without unpickling it."""

import math
import sys
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile

import torch

from hf_lowmt.evaluation.learned.inert_pickle import Call, Name, describe, entries_of

_DTYPES = {
    "torch.FloatStorage": torch.float32,
    "torch.DoubleStorage": torch.float64,
    "torch.HalfStorage": torch.float16,
    "torch.BFloat16Storage": torch.bfloat16,
}
_CHUNK_BYTES = 2**24

Weights = dict[str, torch.Tensor]


def read_archive(path: Path) -> tuple[Weights, dict[str, Any]]:
    """The floating-point weights, and the hyperparameters that Lightning saves beside them.

    Raises ValueError for a damaged file.
    """
    try:
        with ZipFile(path) as file:
            archive = _Archive(file, path.stat().st_size)
            saved = entries_of(describe(bytes(archive.member("data.pkl"))))
            described = entries_of(saved.get("state_dict", saved))
            tensors = {name: archive.tensor(name, value) for name, value in described.items()}
    except BadZipFile as error:
        raise ValueError(f"it is not a whole archive of torch 1.6 or later ({error})") from error
    except (LookupError, TypeError, RuntimeError, EOFError) as error:
        raise ValueError(f"it is damaged ({error})") from error
    weights = {name: tensor for name, tensor in tensors.items() if tensor is not None}
    return weights, entries_of(saved.get("hyper_parameters"))


class _Archive:
    def __init__(self, file: ZipFile, size: int) -> None:
        self._file = file
        self._root = file.namelist()[0].partition("/")[0]
        self._storages: dict[str, bytearray] = {}
        # Together these keep a small file from claiming much memory.
        if any(member.compress_type != ZIP_STORED for member in file.infolist()):
            raise ValueError("it is compressed, which torch.save never does")
        if sum(member.file_size for member in file.infolist()) > size:
            raise ValueError("its parts claim more bytes than it has")
        is_marked = f"{self._root}/byteorder" in file.namelist()
        if (self.member("byteorder") if is_marked else b"little") != sys.byteorder.encode():
            raise ValueError("it was saved on a machine with another byte order")

    def member(self, name: str) -> bytearray:
        content = bytearray()
        with self._file.open(f"{self._root}/{name}") as member:
            while chunk := member.read(_CHUNK_BYTES):
                content += chunk
        return content

    def tensor(self, name: str, value: object) -> torch.Tensor | None:
        """None for anything else, and for tables of whole numbers such as position ids."""
        match value:
            case Call("torch._utils._rebuild_parameter", (data, *_)):
                return self.tensor(name, data)
            case Call(
                "torch._utils._rebuild_tensor_v2",
                (
                    Call("persistent_load", ("storage", Name(kind), str(key), *_)),
                    int(offset),
                    tuple(shape),
                    tuple(strides),
                    *_,
                ),
            ) if kind in _DTYPES:
                if key not in self._storages:
                    self._storages[key] = self.member(f"data/{key}")
                numbers = torch.frombuffer(self._storages[key], dtype=_DTYPES[kind])
                if not _fits(len(numbers), offset, shape, strides):
                    raise ValueError(f"the tensor {name} lies outside its stored numbers")
                return numbers.as_strided(shape, strides, offset)
        return None


def _fits(stored: int, offset: int, shape: tuple[Any, ...], strides: tuple[Any, ...]) -> bool:
    if not all(type(number) is int and number >= 0 for number in (offset, *shape, *strides)):
        return False
    last = offset + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
    return bool(last < stored and math.prod(shape) <= stored)
