import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

LOOP = """
from helpers import *
from ipystream import *

rows = "".join(f"{n},City {n}\\n" for n in range(200))
with StreamDisplay() as run:
    run.write([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "**Hi**"}])
    display_stream([gated("Let me ", "look."), ToolCall("a", "cities", {"n": 200})], view=run)
    gate("tool")
    run.write({"role": "tool", "tool_call_id": "a", "content": "Found"})
    result = display_stream(typed("id,name\\n" + rows, size=60), view=run, format="table")
result
"""


def test_a_loop_streams_into_one_display(lab):
    notebook = lab.new(LOOP)
    notebook.start(0)
    output = notebook.output(0)
    expect(output.locator(".ips-speaker:visible")).to_have_text(["System", "User", "Assistant"])
    expect(output.locator(".ips-user:visible")).to_have_text("**Hi**")
    expect(output.locator("p:visible")).to_have_text("Let me")
    notebook.release("next")
    expect(output.locator(".ips-running:visible")).to_contain_text("cities")
    notebook.release("tool")
    notebook.wait_for_cell(0)
    expect(output.locator(".ips-done:visible > summary")).to_contain_text("→ Found")
    expect(output.locator(".ips-count:visible")).to_have_text("200 rows")

    output.locator("tbody tr:visible").last.hover()
    button = output.get_by_role("button", name="Copy table")
    table, box = output.locator(".ips-table:visible").bounding_box(), button.bounding_box()
    assert abs(box["y"] - table["y"]) < 20
    button.click()
    expect(button).to_have_text("Copied")
