"""Runs the manual's recipes as they are written."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import serving
from tests.support.shared import ROOT

ENVIRONMENT = {
    "BOKEH_RESOURCES": "server",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "GRADIO_SERVER_NAME": "127.0.0.1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
COMMANDS = {
    "Streamlit": "streamlit run app.py --server.address=127.0.0.1 --server.port={0}"
    " --server.headless=true --browser.gatherUsageStats=false --browser.serverAddress=127.0.0.1",
    "Gradio": "app",
    "Panel": "panel serve app.py --address 127.0.0.1 --port {0}"
    " --allow-websocket-origin 127.0.0.1:{0}",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_recipe_streams_live_and_once(name, folder, page, monkeypatch):
    manual = (ROOT / "docs/hosts.md").read_text(encoding="utf-8")
    (folder / "app.py").write_text(
        re.search(rf"### {name}\s+```py\n(.*?)```", manual, re.DOTALL)[1]
    )
    for variable, value in ENVIRONMENT.items():
        monkeypatch.setenv(variable, value)

    def command(port):
        monkeypatch.setenv("GRADIO_SERVER_PORT", str(port))
        return COMMANDS[name].format(port).split()

    with serving(folder, command) as address:
        page.goto(address, wait_until="commit")
        answer = page.locator(".ips")
        answer.filter(has_text="almost doubles", has_not_text="balance(1000").wait_for()
        expect(answer).to_contain_text("balance(1000")
        expect(page.locator(".ips-live")).to_have_count(0)
        expect(page.get_by_text("almost doubles")).to_have_count(1)
        keyword = answer.locator(".ips-k").first
        expect(keyword).to_have_css("font-weight", "600")
