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


async def slow_double_click(tab, button):
    """The second click lands on the page that answers the first, as it does when the server is quick."""
    # This waits until the button is in view and nothing covers it.
    await button.click(trial=True)
    box = await button.bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    async with tab.expect_navigation():
        await tab.mouse.click(*place)
    await tab.mouse.click(*place)
    await tab.wait_for_load_state("networkidle")
