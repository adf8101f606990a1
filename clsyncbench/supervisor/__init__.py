"""Start workers, hold them to deadlines, and gather what they measure into a run."""
