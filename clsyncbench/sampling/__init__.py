"""The ways of taking samples that cases are written with."""
