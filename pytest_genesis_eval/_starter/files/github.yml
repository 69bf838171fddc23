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
          COMMENT_TOKEN: ${{ github.token }}
        run: |
          comment_token="$COMMENT_TOKEN"
          unset COMMENT_TOKEN # the branch's code has no need of it
          gate() {
            status=0
            rm -f <state>/summary.md <state>/report.json # only this run's show that the gate ran
            pytest <suite> -n auto --genesis-mode "$MODE" \
              ${BASE:+"--genesis-baseline-ref=origin/$BASE"} "$@" \
              --genesis-report <state>/report.json \
              --genesis-html <state>/report.html --genesis-markdown <state>/summary.md || status=$?
            if [ "$status" = 0 ] && [ ! -s <state>/summary.md ]; then
              echo "The gate did not run. Look for a flag such as --collect-only in pytest's addopts."
              status=78
            fi
          }
          unaccepted=<state>/report.unaccepted.json
          rm -f "$unaccepted"
          gate
          if [ -n "$BASE" ] && [ "$status" != 0 ] && [ -f <state>/report.json ]; then
            cp <state>/report.json "$unaccepted"
            if GITHUB_TOKEN="$comment_token" genesis-eval accepted "$unaccepted"; then
              : > "$GITHUB_STEP_SUMMARY"
              gate --genesis-accept
            fi
          fi
          echo "status=$status" >> "$GITHUB_OUTPUT"
          exit "$status"
      - name: Keep the branch's own recordings out of the cache
        if: ${{ always() && env.BASE }}
        run: |
          git diff -z --name-only --no-renames "origin/$BASE...HEAD" -- \
            <state>/recordings | xargs -0 rm -f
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
          genesis-eval comment <state>/summary.md --unaccepted <state>/report.unaccepted.json
      - name: Blame
        if: ${{ failure() && steps.gate.outputs.status == '1' && env.BASE && env.BLAME_CALLS != '0' }}
        continue-on-error: true
        timeout-minutes: 10
        env:
          <secrets>
        run: |
          genesis-eval blame <suite> --ref "origin/$BASE" --max-calls "$BLAME_CALLS"
