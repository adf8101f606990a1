# Measure on each self-hosted runner, judge each against its own history, keep the records, and publish the site.
# Change the runners' labels. The repository holds what `clsyncbench init` wrote, with the drivers and the reference
# named in asv.conf.json, and every package's version: `pip freeze > requirements.txt` where clsyncbench works.
# Without that a new Numba could arrive with any night's checkout, and pass for a slower driver.
# Your runners' `python3` must be 3.15 or newer.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

concurrency: nightly

permissions:
  contents: read

jobs:
  measure:
    strategy:
      fail-fast: false
      matrix:
        machine: [bench-1, bench-2] # A label of each runner, and its name in the records.
    runs-on: [self-hosted, "${{ matrix.machine }}"]
    env:
      CLSYNCBENCH_MACHINE: ${{ matrix.machine }}
    steps:
      - uses: actions/checkout@v4
      - name: Install the fixed versions
        run: python3 -m venv .venv && .venv/bin/pip install --quiet --no-deps -r requirements.txt
      - name: Measure
        continue-on-error: true # The verdict is check's: a known failure must not turn every night red.
        run: .venv/bin/asv run
      - name: Check
        if: ${{ !cancelled() }}
        run: .venv/bin/clsyncbench check --max-age 12h --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ always() }}
        with:
          name: results-${{ matrix.machine }}
          path: results/${{ matrix.machine }}

  publish:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          path: results/incoming
      - name: Merge the records by copying, and keep them
        run: |
          shopt -s nullglob
          for folder in results/incoming/results-*; do
            machine=${folder#results/incoming/results-}
            mkdir -p "results/$machine"
            cp -R "$folder/." "results/$machine"
          done
          rm -rf results/incoming
          git add results
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          git diff --cached --quiet || git commit --message "Add the nightly runs"
          git pull --rebase
          git push
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - run: python3 -m venv .venv && .venv/bin/pip install --quiet --no-deps -r requirements.txt
      - run: .venv/bin/clsyncbench report --output site
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site
      - id: deployment
        uses: actions/deploy-pages@v4
