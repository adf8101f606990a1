"""Benchmarks for clsyncbench. Each file here is a family of cases, and `clsyncbench list` names them."""
