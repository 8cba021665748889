"""What this machine can do."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import ContextDecorator, contextmanager

import torch

# Of glibc's `mallopt`. It accepts no larger threshold for mapping.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT_BYTES, _LARGEST_UNMAPPED_BYTES = 2**30, 2**25


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def best_precision(device: torch.device) -> str:
    """`bf16`, `fp16` or `fp32`. Emulated bf16 is many times slower than fp32, so it is avoided."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    if device.type == "cpu":
        abilities = torch.cpu.get_capabilities()
        if abilities.get("avx512_bf16") or abilities.get("amx_bf16"):
            return "bf16"
    return "fp32"


def keep_freed_memory() -> None:
    """glibc hands a step's tensors back to the system, and the next step faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_UNMAPPED_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch for a while, and then give the caller's generators back as they were."""
    gpus = range(torch.accelerator.device_count() if device and device.type != "cpu" else 0)
    with torch.random.fork_rng(devices=gpus):
        (torch if gpus else torch.default_generator).manual_seed(seed)
        yield


class _WithoutCudnnAttention(ContextDecorator):
    """Keeps torch from choosing cuDNN's attention, and then restores the caller's setting.

    That kernel, the default on Hopper, gives NaN gradients for masked keys of length 64 modulo 128,
    and builds a plan for each new shape. The setting belongs to the process, so of several threads
    the last one out restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._settings: list[bool] = []

    def __enter__(self) -> None:
        with self._lock:
            self._settings.append(torch.backends.cuda.cudnn_sdp_enabled())
            torch.backends.cuda.enable_cudnn_sdp(False)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            torch.backends.cuda.enable_cudnn_sdp(self._settings.pop())


without_cudnn_attention = _WithoutCudnnAttention()


def is_out_of_memory(error: BaseException) -> bool:
    # On a CPU and on Apple's GPUs, torch raises a plain RuntimeError.
    signs = ("can't allocate memory", "not enough memory", "out of memory")
    is_named = isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    return is_named or isinstance(error, torch.OutOfMemoryError | MemoryError)
