"""`genesis-eval comment` keeps a run's summary in one comment on its pull request."""

import re
from argparse import Namespace
from pathlib import Path

from .._results.text.parts import printable
from .._util.files import read_text
from .._util.jsondata import digest
from .._util.secrets import redact
from .pull_requests import NoComment, PullRequest, current_pull_request

_NO_SUMMARY = "**The run ended without a verdict.** The job's log says why.\n"
# GitLab obeys a line such as `/merge`, and finds code blocks by rules other than Markdown's.
_START_OF_A_QUICK_ACTION = re.compile(r"(?m)^(?=[^\S\n]*/)")
_ZERO_WIDTH_SPACE = "\u200b"


def run(options: Namespace) -> int:
    """Writes the comment, or says why not. A missing comment must not fail the job."""
    try:
        outcome = _keep_up_to_date(current_pull_request(), options.summary)
    except NoComment as reason:
        outcome = f"No comment was written: {reason}"
    print(printable(redact(outcome)))
    return 0


def _keep_up_to_date(request: PullRequest, summary: Path) -> str:
    if request.newest_commit() != request.commit:
        raise NoComment("the branch has a newer commit than this run's.")
    marker = f"<!-- genesis-eval {digest(request.job, 12)} -->"
    # Without a summary the comment still changes, or an earlier "pass" would stay on show.
    text = read_text(summary) if summary.exists() else _NO_SUMMARY
    text = _START_OF_A_QUICK_ACTION.sub(_ZERO_WIDTH_SPACE, text)
    footer = f"This is for commit {request.commit}. [The job]({request.job_url}) has the report."
    body = f"{marker}\n\n{text}\n{footer}\n"

    # Two runs that start together may each have added one.
    earlier = [one for one in request.own_comments() if one["body"].startswith(marker)]
    for comment in earlier:
        request.edit_comment(comment["id"], body)
    if earlier:
        return "The comment was updated."
    request.add_comment(body)
    return "The comment was added."
