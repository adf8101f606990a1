"""The only process that loads OpenCL. It needs just NumPy, pyopencl and Numba, so a 32-bit Python can be one."""
