# In a driver's own repository: build a pull request and its base, measure them side by side, and fail on a regression.
# Change the runner's label, BUILD and CASES. Install clsyncbench once on the runner, into /opt/clsyncbench.
# A pull request's code runs on that runner, so let only trusted people's requests start it.
name: pull-request

on: pull_request

concurrency:
  group: clsyncbench-${{ github.ref }}
  cancel-in-progress: true

permissions:
  contents: read

jobs:
  compare:
    runs-on: [self-hosted, bench-1]
    env:
      # Runs in a fresh checkout, and must install the driver into $PREFIX. The base's build is kept for next time.
      BUILD: cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PREFIX" && cmake --build build -j "$(nproc)" -t install
      CASES: roundtrip|pingpong
    steps:
      # This is the request merged into its base, which is therefore the first parent.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - name: Compare
        shell: bash # With pipefail, so that the status is compare's.
        run: |
          PATH=/opt/clsyncbench/bin:$PATH
          clsyncbench compare 'git:.@HEAD^' git:.@HEAD --build "$BUILD" -b "$CASES" --format markdown |
            tee -a "$GITHUB_STEP_SUMMARY"
