"""`render = true`: having a headless Chromium draw a page, with every request made by our own fetcher."""
