import pytest
from support.sbi import Authority


@pytest.fixture(scope="session")
def authority():
    return Authority()


@pytest.fixture(scope="session")
def signing_options(authority, tmp_path_factory):
    return authority.issue_certificate(tmp_path_factory.mktemp("certificate"))
