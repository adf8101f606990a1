"""The ways of taking samples that cases share. Nothing here imports pyopencl, so listing cases stays quick."""
