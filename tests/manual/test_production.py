"""The page on production: the SDK, the statistics, a request to the API, and the store."""

from ..support.serving import serving
from .runner import reading


def send(client, request):
    """Sends a request that is written as in an `http` block."""
    head, body = request.split("\n\n")
    first_line, *headers = head.splitlines()
    method, path = first_line.split()
    return client.request(method, path, headers=[one.split(": ") for one in headers], content=body)


def test_the_page(project):
    with reading(project, "docs/production.md") as page:
        request = page.take("POST /api/ai/generate")
        with serving(project) as client:
            reply = send(client, request.text).json()
        assert reply["success"]
        assert "order 1042" in reply["config"]

        promotion = page.take("promote ID")
        page.run_line(promotion.text.replace("ID", reply["evalId"]))
        assert (project.root / f"cases/promoted/{reply['evalId']}.json").exists()

    page.check_printed("Wrote 2 records\nDeleted 2 records.\nImported 2 records")
