"""The timed loops: Python that Numba compiles once into an object file, which workers link."""
