"""What the tests of screens share: pressing keys, reading the screen, and waiting for it to change."""

import asyncio
import os
import time
from contextlib import asynccontextmanager, chdir
from unittest import mock

from textual.pilot import Pilot

from freshbench.tui.app import FreshBenchApp
from tests.harness import PATIENCE_S


class PatientPilot(Pilot):
    async def press(self, *keys):
        """Textual's own goes on when the process uses little CPU, which on a busy machine it always does."""
        for key in keys:
            await super().press(key)
            await self.settle()

    async def settle(self):
        app = self.app
        while app.is_running and any(
            node.message_queue_size for node in (app, *app.screen.walk_children(with_self=True))
        ):
            await asyncio.sleep(0)


@asynccontextmanager
async def running(app, size=(80, 24)):
    async with app.run_test(size=size):
        yield (pilot := PatientPilot(app))
        # As quitting does: Textual crashes if the app ends while widgets are being mounted.
        if isinstance(app, FreshBenchApp):
            await app.mounting.acquire()
        await pilot.pause(0)


def shown(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def holds(app, condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting:\n{shown(app)}"
        await asyncio.sleep(0.02)


async def until(app, *texts, gone=()):
    deadline = time.monotonic() + PATIENCE_S
    while True:
        screen = shown(app)
        if all(text in screen for text in texts) and not any(text in screen for text in gone):
            return screen
        assert time.monotonic() < deadline, f"gave up waiting for {texts} without {gone}:\n{screen}"
        await asyncio.sleep(0.02)


def drive(make_app, script, project, url, size=(80, 24)):
    """Runs `script(app, pilot)` in the project's folder, with every default address pointing at `url`."""
    addresses = dict.fromkeys(["FRESHBENCH_BASE_URL", "OPENROUTER_BASE_URL", "OLLAMA_HOST", "HF_ENDPOINT"], url)

    async def main():
        app = make_app()
        async with running(app, size) as pilot:
            await script(app, pilot)

    with chdir(project.folder), mock.patch.dict(os.environ, {**project.env, **addresses}, clear=True):
        asyncio.run(main())
