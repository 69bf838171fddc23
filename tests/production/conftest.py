import pytest

from pytest_genesis_eval import EvalSDK


@pytest.fixture
def sdk(project, database_url):
    project.suite([], 'preset = "page"')
    project.env["GENESIS_DATABASE_URL"] = database_url
    with EvalSDK(project.root / "cases", database_url=database_url) as sdk:
        yield sdk
