name: prompts
on:
  pull_request:
    # A change of the base branch is an edit. Skip none: a skipped job counts as passed.
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
  push:
    branches: [main, master]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch: # updates the baseline of the branch that you choose
concurrency: # a pull request's runs take turns, so each replays what the last one paid for
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: false
permissions:
  contents: read
  pull-requests: write # for the comment
env:
  BASE: ${{ github.event.merge_group.base_sha || (github.base_ref && format('origin/{0}', github.base_ref)) }}
  CACHE: recordings-${{ (github.event_name == 'push' || github.event_name == 'schedule') && 'main' || 'own' }}
  DRAW: ${{ <asked-to-draw> }}
  BLAME_CALLS: "200" # the most model calls that blame may make; "0" skips it
jobs:
  gate:
    # A run that is started by hand judges nothing, so it must not bear the required check's name.
    name: ${{ github.event_name == 'workflow_dispatch' && 'draw' || 'gate' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # the gate reads the baseline at the merge base
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "<python>"
      - name: Install
        run: |
          <install>
      <node>
      - uses: actions/setup-node@v7
        with:
          <node-version>
          package-manager-cache: false # the next step does that, for pnpm and yarn too
      - name: Cache Node's packages
        uses: actions/cache@v6
        with:
          path: |
            ~/.npm
            ~/.local/share/pnpm/store
            ~/.cache/yarn
            ~/.yarn/berry/cache
          key: node-${{ hashFiles('**/package.json', '**/*-lock.*', '**/yarn.lock') }}
          restore-keys: node-
      - name: Install Node's packages
        run: |
          <packages>
      </node>
      - name: Restore main's replies
        uses: actions/cache/restore@v6
        with:
          path: <state>/recordings
          key: recordings-main-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: recordings-main-
      - name: Restore this branch's replies
        if: ${{ env.CACHE == 'recordings-own' }}
        uses: actions/cache/restore@v6
        with:
          path: <state>/recordings
          key: recordings-own-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: recordings-own-
      - name: Gate
        id: gate
        if: ${{ github.event_name != 'workflow_dispatch' }}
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
              ${BASE:+"--genesis-baseline-ref=$BASE"} "$@" \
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
      - name: Upload the report
        if: ${{ always() && steps.gate.outputs.status }}
        continue-on-error: true
        uses: actions/upload-artifact@v7
        with:
          name: prompt-report-${{ github.run_attempt }}
          path: <state>/report.*
          include-hidden-files: true
      - name: Comment
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        continue-on-error: true
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          genesis-eval comment <state>/summary.md --unaccepted <state>/report.unaccepted.json
      - name: Blame
        id: blame
        if: ${{ failure() && steps.gate.outputs.status == '1' && env.BASE && env.BLAME_CALLS != '0' && env.DRAW != 'true' }}
        continue-on-error: true
        timeout-minutes: 10
        env:
          <secrets>
        run: |
          genesis-eval blame <suite> --ref "$BASE" --max-calls "$BLAME_CALLS" --once \
            --markdown <state>/summary.md
      - name: Add the cause to the comment
        if: ${{ !cancelled() && github.event_name == 'pull_request' && steps.blame.outcome != 'skipped' }}
        continue-on-error: true
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          genesis-eval comment <state>/summary.md --unaccepted <state>/report.unaccepted.json
      - name: Draw the baseline
        id: draw
        if: ${{ !cancelled() && env.DRAW == 'true' }}
        continue-on-error: true
        env:
          <secrets>
          COMMIT: ${{ github.event.pull_request.head.sha || github.sha }}
        run: |
          <draw>
      - name: Offer the baseline
        if: ${{ !cancelled() && steps.draw.outcome == 'success' }}
        continue-on-error: true
        uses: actions/upload-artifact@v7
        with:
          name: baselines
          path: <state>/baselines
          include-hidden-files: true
          overwrite: true
      - name: Keep committed recordings out of the cache
        if: always() # or those of a branch would come back as the job's own
        run: |
          git ls-files -z <state>/recordings | xargs -0 rm -f
      - name: Save the replies
        if: always() # a blocked run's replies are kept, so a rerun cannot pass by luck
        uses: actions/cache/save@v6
        with:
          path: <state>/recordings
          key: ${{ env.CACHE }}-${{ github.run_id }}-${{ github.run_attempt }}
  commit:
    # Only this job may write. Run none of the branch's code in it, and restore no cache.
    needs: gate
    if: ${{ !cancelled() && (<asked-to-draw>) }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write # to take the label off
      actions: write # to start the check of the new commit
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.repository.default_branch }}
          token: ${{ secrets.BASELINE_TOKEN || github.token }}
      - uses: actions/setup-python@v7
        with:
          python-version: "<python>"
      - name: Install
        run: |
          <install-alone>
      - name: Fetch what "Draw the baseline" left
        uses: actions/download-artifact@v8
        with:
          name: baselines
          path: ${{ runner.temp }}/baselines
      - name: Commit
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          genesis-eval commit-baselines "$RUNNER_TEMP/baselines"
