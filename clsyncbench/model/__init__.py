"""Outcomes, capabilities, names and the worker's protocol. Only the standard library is used here."""
