"""CUDA graphs, acted out on a CPU with the rules that make them go wrong on a GPU."""

import weakref
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import ClassVar

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten


def waits_for_the_device(operation, arguments):
    """Whether on a GPU it would read a value back, or copy one over from Python."""
    if operation in (aten.index.Tensor, aten.index_put_.default, aten.index_put.default):
        return any(index is not None and index.dtype == torch.bool for index in arguments[1])
    if operation in (aten.item.default, aten.is_nonzero.default):
        return True
    reading = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
    return operation is aten.lift_fresh.default or not reading.isdisjoint(operation.tags)


class Operations(TorchDispatchMode):
    """Lists each operation with the shapes of its tensors, and counts those that would wait."""

    def __init__(self):
        super().__init__()
        self.seen, self.dtypes, self.waits = [], set(), 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        tensors = list(filter(torch.is_tensor, tree_leaves(arguments)))
        self.dtypes |= {tensor.dtype for tensor in tensors}
        self.seen.append((operation, [tensor.shape for tensor in tensors]))
        self.waits += waits_for_the_device(operation, arguments)
        return operation(*arguments, **options or {})


class _Address:
    """A graph holds where a tensor lies. It does not keep memory from outside itself alive."""

    def __init__(self, tensor):
        self._storage, self._dtype = weakref.ref(tensor.untyped_storage()), tensor.dtype
        self._view = tensor.storage_offset(), tensor.shape, tensor.stride()

    def tensor(self):
        assert self._storage() is not None, "the graph reads memory that was freed"
        return torch.empty(0, dtype=self._dtype).set_(self._storage(), *self._view)


class RecordedGraph(TorchDispatchMode):
    """Capturing changes nothing, and a replay repeats the kernels with the same numbers."""

    replays: ClassVar[int] = 0

    def __init__(self):
        super().__init__()
        self._kernels, self._pool, self._overwritten = [], {}, {}

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options = options or {}
        if waits_for_the_device(operation, arguments):
            raise RuntimeError(f"{operation} is not permitted when a stream is capturing")
        if operation.namespace != "aten":
            return operation(*arguments, **options)
        read = self._storages((arguments, options))
        names = [argument.name for argument in operation._schema.arguments]
        given = dict(zip(names, arguments, strict=False)) | options
        for argument in operation._schema.arguments:
            if argument.alias_info and argument.alias_info.is_write:
                for key, storage in self._storages(given.get(argument.name)).items():
                    if key not in self._pool and key not in self._overwritten:
                        self._overwritten[key] = storage, storage.clone()
        inputs = tree_map_only(torch.Tensor, _Address, (arguments, options))
        result = operation(*arguments, **options)
        if not (operation.is_view or torch.Tag.inplace_view in operation.tags):
            made = self._storages(result)
            self._pool |= {key: storage for key, storage in made.items() if key not in read}
            outputs = tree_map_only(torch.Tensor, _Address, result)
            self._kernels.append((operation, inputs, tree_leaves(outputs)))
        return result

    @contextmanager
    def capturing(self, **_):
        try:
            with torch.random.fork_rng(devices=[]), self:
                yield
        finally:
            while self._overwritten:
                storage, before = self._overwritten.popitem()[1]
                storage.copy_(before)

    @torch.no_grad()
    def replay(self):
        RecordedGraph.replays += 1
        for operation, inputs, outputs in self._kernels:
            arguments, options = tree_map_only(_Address, _Address.tensor, inputs)
            results = tree_leaves(operation(*arguments, **options))
            for address, result in zip(outputs, results, strict=True):
                if torch.is_tensor(result) and not address.tensor().is_set_to(result):
                    address.tensor().copy_(result)

    @staticmethod
    def _storages(tree):
        storages = [leaf.untyped_storage() for leaf in tree_leaves(tree) if torch.is_tensor(leaf)]
        return {id(storage): storage for storage in storages}


def act_out_graphs(monkeypatch, graph=RecordedGraph, free_memory=2**40):
    """Put stand-ins in the place of what `torch.cuda` has for capturing."""
    stream = SimpleNamespace(wait_stream=lambda _: None)
    generator = SimpleNamespace(clone_state=lambda: None, graphsafe_set_state=lambda _: None)
    stand_ins = {
        "Stream": lambda: stream,
        "current_stream": lambda: stream,
        "stream": nullcontext,
        "empty_cache": lambda: None,
        "mem_get_info": lambda: (free_memory, 2**40),
        "current_device": lambda: 0,
        "default_generators": [generator],
        "CUDAGraph": graph,
        "graph": graph.capturing,
    }
    pretending = SimpleNamespace(cuda=SimpleNamespace(**stand_ins))
    monkeypatch.setattr("hf_lowmt.training.graphs.torch", pretending)
    monkeypatch.setattr(RecordedGraph, "replays", 0)
