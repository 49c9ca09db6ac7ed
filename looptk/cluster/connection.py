"""One client for each scheduler, shared by every lane."""

import importlib
import logging
import threading
from typing import Any

from looptk.errors import LooptkError

_PATIENCE = 5
_TLS = (
    "Start it, and set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and "
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY to files from its authority."
)
_clients: dict[str, Any] = {}
_connecting = threading.Lock()


def dask() -> Any:
    try:
        return importlib.import_module("distributed")
    except ImportError:
        raise LooptkError("Dask is not installed. Run: pip install 'looptk[cluster]'") from None


def client(address: str) -> Any:
    with _connecting:
        if address not in _clients or _clients[address].status != "running":
            distributed = dask()
            # Dask logs a traceback for each thing that looptk reports in a sentence.
            for name in ("distributed", "distributed.client"):
                logging.getLogger(name).setLevel(logging.CRITICAL + 1)
            importlib.import_module("dask.config").set(
                {"distributed.admin.large-graph-warning-threshold": "1TB"}
            )
            try:
                _clients[address] = distributed.Client(
                    address, timeout=_PATIENCE, set_as_default=False
                )
            except (
                Exception
            ) as error:  # a bad address, TLS and a dead scheduler each raise their own
                cause = str(error).partition("\n")[0].replace(". ", "; ")
                advice = (
                    _TLS
                    if address.startswith("tls://")
                    else "Start it, or mend `cluster` and commit it."
                )
                raise LooptkError(
                    f"no Dask scheduler answers at {address} ({cause}). {advice}"
                ) from None
        return _clients[address]
