"""The system's browser, kept off the network.

GPUFEAT_BROWSER=firefox-esr takes Firefox, which needs a Playwright of its own age: 1.58 for 153.
"""

import os
import shutil
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

_OFFLINE_CHROMIUM = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
_OFFLINE_FIREFOX = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}
_FIREFOX_DOWNLOADS = Path(tempfile.gettempdir(), f"gpufeat-downloads-{os.getpid()}")


@contextmanager
def system_browser():
    name = os.environ.get("GPUFEAT_BROWSER", "chromium")
    program = shutil.which(name) or pytest.skip(f"there is no {name}")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        if "firefox" in name:
            _FIREFOX_DOWNLOADS.mkdir(exist_ok=True)
            saving = {
                "browser.download.folderList": 2,
                "browser.download.dir": str(_FIREFOX_DOWNLOADS),
            }
            browser = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=program,
                firefox_user_prefs=_OFFLINE_FIREFOX | saving,
            )
        else:
            browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE_CHROMIUM)
        with closing(browser):
            yield browser
    shutil.rmtree(_FIREFOX_DOWNLOADS, ignore_errors=True)


def download(page, button, name, to):
    """Click, and move the file that the browser saves as `name`."""
    if page.context.browser.browser_type.name == "chromium":
        with page.expect_download() as event:
            page.click(button)
        assert event.value.suggested_filename == name
        event.value.save_as(to)
        return to
    page.click(button)  # Firefox saves the file, but tells Playwright nothing
    file = _FIREFOX_DOWNLOADS / name
    for _ in range(300):
        if file.exists() and file.stat().st_size:
            break
        page.wait_for_timeout(100)
    return shutil.move(file, to)
