"""Runs an audit's replays and a sweep's trials on a Dask cluster."""
