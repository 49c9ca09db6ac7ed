"""One client for each scheduler, shared by every lane."""

import gc
import importlib
import logging
import threading
from typing import Any

from looptk.errors import LooptkError, to_get_extra

_PATIENCE = 5
_TLS_ADVICE = (
    "Start it, and set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, "
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY "
    "to files from its authority."
)
_clients: dict[str, Any] = {}
_connecting = threading.Lock()


def dask() -> Any:
    """Return the `distributed` module, or raise an error that says how to install it."""
    try:
        return importlib.import_module("distributed")
    except ImportError:
        raise LooptkError(f"Dask is not installed. {to_get_extra('cluster')}") from None


def client(address: str) -> Any:
    """Return a running client for the scheduler at this address, connecting if need be."""
    with _connecting:
        if address not in _clients or _clients[address].status != "running":
            _clients[address] = _connect(address)
        return _clients[address]


def _connect(address: str) -> Any:
    distributed = dask()
    _silence_dask()
    try:
        return distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except Exception as error:  # a bad address, TLS and a dead scheduler each raise their own
        first_line = str(error).partition("\n")[0]
    # The half-made client closes when it is collected. At exit that hangs, and prints a traceback.
    gc.collect()
    cause = first_line.replace(". ", "; ")
    advice = "Start it, or fix `cluster` and commit it."
    if address.startswith("tls://"):
        advice = _TLS_ADVICE
    raise LooptkError(f"no Dask scheduler answers at {address} ({cause}). {advice}")


def _silence_dask() -> None:
    # Dask logs a traceback for each thing that looptk reports in a sentence.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    # It also warns of a large task, and an errand may carry a whole repository.
    settings = importlib.import_module("dask.config")
    settings.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
