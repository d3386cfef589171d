"""A real browser, with JavaScript off."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

from tests.support.programs import require


@asynccontextmanager
async def chromium():
    program = require(shutil.which("chromium") or shutil.which("chromium-browser"), "chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program)
        yield browser
        await browser.close()


@asynccontextmanager
async def new_tab():
    async with chromium() as browser:
        yield await browser.new_page(java_script_enabled=False)
