"""How long the processes of a run wait for each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from torch import distributed

_ANY_LENGTH = timedelta(days=7)


@contextmanager
def unhurried(usual_timeout: int) -> Iterator[None]:
    """Within it processes wait as long as it takes, and afterwards `usual_timeout` seconds.

    The process group is older than a run's settings, and serves runs with different ones.
    """
    group = distributed.group.WORLD if distributed.is_available() else None
    if group:
        group.set_timeout(_ANY_LENGTH)
    yield
    if group:
        group.set_timeout(timedelta(seconds=usual_timeout))
