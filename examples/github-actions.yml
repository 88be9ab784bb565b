# Fails a pull request that costs more than 1% in instructions. Copy it to .github/workflows/,
# name the repository that has perftally's source, and put in your own build and command.
name: Performance
on: pull_request

permissions:
  contents: read

jobs:
  bench:
    runs-on: ubuntu-24.04
    # The distribution whose packages perftally's build installs.
    container: debian:12
    steps:
      - name: Install tools
        run: apt-get update && apt-get install -y ca-certificates git make gcc valgrind

      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.PERFTALLY_REPOSITORY }}
          path: perftally
      - name: Install perftally
        run: make -C perftally install PREFIX=/usr/local

      # Folder names of one length, since a path's length moves a program's stack.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: old
      - uses: actions/checkout@v4
        with:
          path: new
      - name: Build both
        run: make -C old && make -C new

      # Hosted runners have no hardware counters. On a machine that has, leave out --simulate.
      - name: Compare
        run: |
          status=0
          perftally bench --simulate -e instructions --fail-above 1% --budget 300 \
            --format markdown --save results.json \
            -n base 'old/build/program old/tests/input' \
            -n change 'new/build/program old/tests/input' >>"$GITHUB_STEP_SUMMARY" || status=$?
          if [ "$status" = 2 ]; then
            echo "::warning::The comparison is inconclusive"
          else
            exit "$status"
          fi

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: bench-results
          path: results.json
