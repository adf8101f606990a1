#!/usr/bin/env bash
# One night on one machine. Run it in a folder that `clsyncbench init` has set up, with the drivers and the reference
# named in asv.conf.json. Install clsyncbench once, into .venv there: an upgrade of Numba or pyopencl can move the
# numbers, so it should be your decision and not the night's. For cron:
#     17 2 * * *  cd /srv/bench && PATH=/srv/bench/.venv/bin:$PATH ./nightly.sh >nightly.log 2>&1 || cat nightly.log
set -u

# No `set -e`: check must run however the measuring ended, and its status is the night's.
# The verdict comes first in the mail, and asv's hundreds of lines stay in a file.
asv run "$@" >asv-run.log 2>&1
measured=$?
clsyncbench check --max-age 12h
verdict=$?
((measured == 0)) || { printf '\nasv run exited with status %s. The end of asv-run.log:\n' "$measured"; tail -n 12 asv-run.log; }
clsyncbench report --output site
exit "$verdict"
