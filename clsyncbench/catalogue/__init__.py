"""Declaring, loading and choosing cases."""
