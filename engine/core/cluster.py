"""Handing independent tasks to the user's own Dask cluster. Nothing here runs until they give its address."""

import io
import pickle
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from uuid import uuid4

from engine import VERSION
from engine.core.errors import InputError
from engine.core.progress import Progress, one_blas_thread

CONNECT_SECONDS = 10
# Each parcel unpacks the data afresh, so hundreds of small tasks travel together.
MOST_PARCELS = 64


def _packed(value: object) -> bytes:
    """A Progress belongs to its machine, so each side puts in its own."""
    content = io.BytesIO()

    class Packer(import_module("cloudpickle").Pickler):  # type: ignore[misc]
        def persistent_id(self, part: object) -> str | None:
            return "progress" if isinstance(part, Progress) else None

    Packer(content).dump(value)
    return content.getvalue()


def _unpacked(content: bytes, progress: Progress) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, _: object) -> Progress:
            return progress

    return Unpacker(io.BytesIO(content)).load()


def work_through(content: bytes, parcel: slice, stop: str, version: str) -> bytes:
    """On a worker."""
    from distributed import Event

    if version != VERSION:
        raise InputError(f"The cluster has Lossworks {VERSION}, and this is {version}. Install the same on both.")
    progress = Progress()
    stopped = Event(stop)
    task, items = _unpacked(content, progress)
    with one_blas_thread(), ThreadPoolExecutor(1) as pool:
        running = pool.submit(progress.in_turn, task, items[parcel], "")
        while not wait([running], timeout=0.2).done:
            if stopped.is_set():
                progress.cancel()
        return _packed(running.result())


def progress_for(listener: Callable[[str, float | None], None], address: str | None) -> Progress:
    return Progress(listener, partial(_on_cluster, address)) if address else Progress(listener)


def _on_cluster(
    address: str, task: Callable[[Any], Any], items: Sequence[Any], progress: Progress
) -> Generator[Any, None, None]:
    if not find_spec("distributed"):
        raise InputError(
            'A cluster needs Dask. Install Lossworks from source with `pip install ".[cluster]"`, or clear the address.'
        )
    from distributed import Client, Event, KilledWorker

    def start(*arguments: Any) -> Any:
        """Sent by value, as `engine` cannot be found until `lossworks` is imported."""
        import_module("lossworks")
        return import_module("engine.core.cluster").work_through(*arguments)

    try:
        client = progress.wait_for(lambda: Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address, or clear it.") from None
    stop = uuid4().hex
    futures = []
    with client:
        try:
            with warnings.catch_warnings(action="ignore"):
                # Held by the scheduler and not scattered, so that it outlives any worker.
                content = client.submit(bytes, _packed((task, items)), pure=False)
            size = len(items) // MOST_PARCELS + 1
            parcels = [slice(first, first + size) for first in range(0, len(items), size)]
            futures = [client.submit(start, content, parcel, stop, VERSION, pure=False) for parcel in parcels]
            for future in futures:
                yield from _unpacked(progress.wait_for(future.result), progress)
        except ModuleNotFoundError as error:
            raise InputError(
                f"A worker of the cluster lacks {error.name}. Install Lossworks on every worker."
            ) from None
        except (OSError, KilledWorker, CancelledError) as error:
            raise InputError(f"The cluster at {address} failed ({error}). Check it, or clear the address.") from None
        finally:
            if client.status == "running" and not all(future.done() for future in futures):
                Event(stop, client).set()
