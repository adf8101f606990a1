#!/usr/bin/env bash
# One night on one machine. Run it in a folder that `clsyncbench init` has set up, with the drivers and the reference
# named in asv.conf.json. Install clsyncbench once, into .venv there: an upgrade of Numba or pyopencl can move the
# numbers, so it should be your decision and not the night's. For cron:
#     17 2 * * *  cd /srv/bench && PATH=/srv/bench/.venv/bin:$PATH ./nightly.sh >nightly.log 2>&1 || cat nightly.log
set -u

# No `set -e`: check must run however the measuring ended, and its status is the night's.
asv run "$@"
clsyncbench check --max-age 12h
verdict=$?
clsyncbench report --output site
exit "$verdict"
