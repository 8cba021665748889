"""Helper processes that must not outlive the run."""

import multiprocessing
import os
import threading


def end_with_parent(*_worker_number: int) -> None:
    """A killed parent cannot stop its children, which would keep their memory for ever."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
