"""The device, its memory and its programs."""
