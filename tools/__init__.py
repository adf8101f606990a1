"""Tools for developers. None is part of the package."""
