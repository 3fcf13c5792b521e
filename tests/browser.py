"""The system's browser, kept off the network. GPUFEAT_BROWSER=firefox-esr takes that one."""

import os
import shutil
from contextlib import closing, contextmanager

import pytest

_OFFLINE_CHROMIUM = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
_OFFLINE_FIREFOX = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}


@contextmanager
def system_browser():
    name = os.environ.get("GPUFEAT_BROWSER", "chromium")
    program = shutil.which(name) or pytest.skip(f"there is no {name}")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        if "firefox" in name:
            browser = playwright.firefox.launch(
                channel="moz-firefox", executable_path=program, firefox_user_prefs=_OFFLINE_FIREFOX
            )
        else:
            browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE_CHROMIUM)
        with closing(browser):
            yield browser
