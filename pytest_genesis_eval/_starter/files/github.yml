name: prompts
on:
  pull_request:
    # A change of the base branch is an edit. Skip none: a skipped job counts as passed.
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  push:
    branches: [main, master]
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read
  pull-requests: write # for the comment
env:
  BASE: ${{ github.base_ref }}
  BLAME_CALLS: "200" # the most model calls that blame may make; "0" skips it
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # the gate reads the baseline at the merge base
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install
        run: |
          <install>
      - uses: actions/cache/restore@v6
        with:
          path: <state>/recordings
          key: recordings-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: recordings-
      - name: Gate
        id: gate
        env:
          <secrets>
          MODE: ${{ github.event_name == 'schedule' && 'live' || 'auto' }}
          ACCEPT: ${{ contains(github.event.pull_request.labels.*.name, 'accept-prompt-change') && 'yes' || '' }}
        run: |
          status=0
          rm -f <state>/summary.md # only this run's summary shows that the gate ran
          pytest <suite> -n auto --genesis-mode "$MODE" \
            ${BASE:+"--genesis-baseline-ref=origin/$BASE"} ${ACCEPT:+--genesis-accept} \
            --genesis-html <state>/report.html --genesis-markdown <state>/summary.md || status=$?
          if [ "$status" = 0 ] && [ ! -s <state>/summary.md ]; then
            echo "The gate did not run. Look for a flag such as --collect-only in pytest's addopts."
            status=78
          fi
          echo "status=$status" >> "$GITHUB_OUTPUT"
          exit "$status"
      - uses: actions/cache/save@v6
        if: always() # a blocked run's replies are kept, so a rerun cannot pass by luck
        with:
          path: <state>/recordings
          key: recordings-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: prompt-report-${{ github.run_attempt }}
          path: <state>/report.*
          include-hidden-files: true
      - name: Comment
        if: ${{ !cancelled() && env.BASE }}
        continue-on-error: true
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          genesis-eval comment <state>/summary.md
      - name: Blame
        if: ${{ failure() && steps.gate.outputs.status == '1' && env.BASE && env.BLAME_CALLS != '0' }}
        continue-on-error: true
        timeout-minutes: 10
        env:
          <secrets>
        run: |
          genesis-eval blame <suite> --ref "origin/$BASE" --max-calls "$BLAME_CALLS"
