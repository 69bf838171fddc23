prompts:
  image: python:<python>
  variables:
    GIT_DEPTH: "0" # the gate reads the baseline at the merge base
    BLAME_CALLS: "200" # the most model calls that blame may make; "0" skips it
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SCHEDULE_DESCRIPTION == "prompts" # the nightly run, which is live
    - if: $CI_PIPELINE_SOURCE == "schedule"
      when: never
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: prompts-$CI_COMMIT_REF_SLUG # a branch's runs take turns, and pay only once
  interruptible: false
  cache:
    - key: recordings-$CI_DEFAULT_BRANCH
      paths:
        - <state>/recordings
      policy: pull
    - key: recordings-$CI_COMMIT_REF_SLUG
      paths:
        - <state>/recordings
      when: always # a blocked run's replies are kept, so a rerun cannot pass by luck
    <node>
    - key: node
      paths:
        - <state>/node
      when: always
    </node>
  script:
    - |
      comment_token="${GITLAB_TOKEN:-}"
      unset GITLAB_TOKEN # the branch's code has no need of it
    - |
      <install>
    <node>
    - |
      install_node() {
        curl -fsSL https://raw.githubusercontent.com/tj/n/v10.2.0/bin/n | bash -s install "$1"
      }
      <get-node>
      kept="$PWD"/<state>/node
      export npm_config_cache="$kept/npm" PNPM_HOME="$kept/pnpm"
      export YARN_CACHE_FOLDER="$kept/yarn" YARN_GLOBAL_FOLDER="$kept/berry"
      <packages>
    </node>
    - |
      mode=auto base=""
      if [ "$CI_PIPELINE_SOURCE" = schedule ]; then mode=live; fi
      if [ "$CI_PIPELINE_SOURCE" = merge_request_event ]; then
        # A merged-results pipeline also holds the target's newer commits.
        base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:?}}"
      fi
      gate() {
        status=0
        rm -f <state>/summary.md <state>/report.json # only this run's show that the gate ran
        pytest <suite> -n auto --genesis-mode "$mode" --junitxml <state>/junit.xml \
          ${base:+"--genesis-baseline-ref=$base"} "$@" \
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
      if [ -n "$base" ] && [ "$status" != 0 ] && [ -f <state>/report.json ]; then
        cp <state>/report.json "$unaccepted"
        if GITLAB_TOKEN="$comment_token" genesis-eval accepted "$unaccepted"; then
          gate --genesis-accept
        fi
      fi
    - |
      comment() {
        GITLAB_TOKEN="$comment_token" genesis-eval comment <state>/summary.md \
          --unaccepted "$unaccepted" || true
      }
      if [ -n "$base" ]; then
        comment
        if [[ ",$CI_MERGE_REQUEST_LABELS," = *,<update-label>,* ]]; then
          COMMIT="${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}" bash -e <<'DRAW' || true
            <draw>
      DRAW
        elif [ "$status" = 1 ] && [ "$BLAME_CALLS" != 0 ]; then
          timeout 600 genesis-eval blame <suite> --ref "$base" --max-calls "$BLAME_CALLS" --once \
            --markdown <state>/summary.md || true
          comment
        fi
      fi
    - exit "$status"
  after_script:
    - | # A recording that a branch commits must not come back from the cache as the job's own.
      git ls-files -z <state>/recordings | xargs -0 rm -f
  retry: { max: 1, exit_codes: 75 } # the provider had an outage
  artifacts:
    when: always
    paths:
      - <state>/report.*
      - <state>/baselines
    reports:
      junit: <state>/junit.xml
