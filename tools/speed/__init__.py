"""Measure each speed target side by side with what it is held against."""
