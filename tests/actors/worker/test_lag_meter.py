"""The worker's own part in a request's time. A busy machine only lengthens a stall."""

import asyncio
import time

import pytest

from actors.worker.lag import LagMeter


@pytest.mark.parametrize("stalled", ["before the write", "before the read"])
def test_one_long_stall_counts_whole_however_many_probes_are_on_time(stalled):
    async def request():
        meter, written = LagMeter(), []
        began, wait = time.perf_counter(), meter.begin(lambda: written.append(True))
        time.sleep(0.1 * (stalled == "before the write"))
        wait.before_post()
        await asyncio.sleep(0.02)
        time.sleep(0.1 * (stalled == "before the read"))
        first_token_ms = (time.perf_counter() - began) * 1000
        await asyncio.sleep(0.2)
        assert written
        return meter.end(wait, first_token_ms, (time.perf_counter() - began) * 1000)

    assert asyncio.run(request()) >= 85
