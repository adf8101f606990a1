"""What the command line, the Python functions and asv all call."""
