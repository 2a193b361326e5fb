import pytest

from actors.sandbox.choice import choose
from protocol.errors import FreshBenchError


@pytest.fixture(scope="session")
def bubblewrap():
    try:
        return choose("bubblewrap")
    except FreshBenchError as error:
        pytest.skip(f"needs a working bubblewrap: {error}")
