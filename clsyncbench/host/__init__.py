"""The machine that measures: its processors, processes and folders."""
