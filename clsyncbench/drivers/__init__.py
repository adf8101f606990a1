"""From a driver spec to the libraries that workers load."""
