"""Sends attempts and gate runs to Dask workers. `distributed` is imported only when it is used."""
