name: prompts
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the gate reads the baseline at the merge base
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install -r requirements.txt # which lists pytest-genesis-eval
      - uses: actions/cache/restore@v4
        with:
          path: .genesis/recordings
          key: recordings-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: recordings-
      - name: Gate
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          # At night every call is live. A fork has no secrets, and can only replay.
          MODE: ${{ github.event_name == 'schedule' && 'live' || github.event.pull_request.head.repo.fork && 'replay' || 'auto' }}
          BASE: ${{ github.base_ref }}
          ACCEPT: ${{ contains(github.event.pull_request.labels.*.name, 'accept-prompt-change') && 'yes' || '' }}
        run: >-
          pytest cases -n auto --genesis-mode "$MODE"
          ${BASE:+"--genesis-baseline-ref=origin/$BASE"} ${ACCEPT:+--genesis-accept}
      - uses: actions/cache/save@v4
        if: always() # a blocked run's replies are kept, so a rerun cannot pass by luck
        with:
          path: .genesis/recordings
          key: recordings-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: prompt-report
          path: .genesis/report.json
          include-hidden-files: true
