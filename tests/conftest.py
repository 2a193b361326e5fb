import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference cases, real data and outside test servers, which is not part of this repository."""
    if folder := os.environ.get("FRESHBENCH_SHARED"):
        return Path(folder).resolve()
    pytest.skip("needs the reference material: set FRESHBENCH_SHARED to its folder")
