"""The same passes on the workers of a Dask cluster. This needs the `dask` extra."""
