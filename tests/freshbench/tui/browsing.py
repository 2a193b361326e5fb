"""What the tests of cases and history share: reading the screen, and waiting for it to change."""

import asyncio
import os
import time
from contextlib import chdir
from unittest import mock

from tests.harness import PATIENCE_S


def shown(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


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
        async with app.run_test(size=size) as pilot:
            await script(app, pilot)

    with chdir(project.folder), mock.patch.dict(os.environ, {**project.env, **addresses}, clear=True):
        asyncio.run(main())
