"""Sends attempts and gate runs to Dask workers. `distributed` is imported only once a cluster is used."""
