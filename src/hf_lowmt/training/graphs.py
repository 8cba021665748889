"""CUDA graphs. Python cannot launch a small model's kernels as fast as a GPU ends them."""

from collections.abc import Callable

import torch

Work = Callable[[], None]


class CaptureError(RuntimeError):
    """The work was done, but no graph of it could be made."""


def capture(work: Work) -> Work:
    """Do `work` once, and return a function that launches the same kernels again.

    A replay runs no Python. So `work` must read and write tensors that stay alive, take no number
    from Python that changes, and read nothing back from the GPU.
    """
    torch.cuda.empty_cache()  # A new stream cannot use what the others have freed.
    stream, usual_stream = torch.cuda.Stream(), torch.cuda.current_stream()
    stream.wait_stream(usual_stream)
    # This context also puts the usual stream back after a failure, which the graph's does not.
    with torch.cuda.stream(stream):
        work()  # What libraries set up on first use must not be captured.
        usual_stream.wait_stream(stream)
        generator = torch.cuda.default_generators[torch.cuda.current_device()]
        state, graph = generator.clone_state(), torch.cuda.CUDAGraph()
        try:
            # Other threads, such as NCCL's, go on using the GPU meanwhile.
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                work()
        except RuntimeError as error:
            # A failure leaves the generator in its capturing state, in which it refuses to draw.
            generator.graphsafe_set_state(state)
            # Ending a capture that has failed raises an error of its own, which says nothing.
            cause = error.__context__ or error
            raise CaptureError(f"capturing failed: {cause}".splitlines()[0]) from error
    return graph.replay


def require_room(size: int) -> None:
    """A graph keeps its memory for itself. Raises `CaptureError` unless `size` bytes are left."""
    free, _ = torch.cuda.mem_get_info()
    if free < size:
        raise CaptureError(
            f"it leaves {free / 2**30:.1f} GiB of memory, and the optimizer and validation need "
            f"{size / 2**30:.1f}"
        )
