"""Where the files that we ship are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped" / "kernels").is_dir() else PACKAGE.parent
KERNELS = SHIPPED / "kernels"
BENCHMARKS = SHIPPED / "benchmarks"
