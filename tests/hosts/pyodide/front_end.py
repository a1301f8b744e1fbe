"""Runs inside Pyodide, and keeps what JupyterLite's kernel would send to its page."""

import json

import pyodide_kernel


async def run(cells):
    shell, reports = pyodide_kernel.ipython_shell, {}
    for name, code in json.loads(cells).items():
        outputs, frames, values = {}, [], []

        def show(data, metadata, transient, outputs=outputs, frames=frames):
            outputs[transient["display_id"]] = data.get("text/html", "")
            frames.append("".join(outputs.values()))

        shell.display_pub.display_data_callback = show
        shell.display_pub.update_display_data_callback = show
        shell.displayhook.publish_execution_result = lambda _, data, __, v=values: v.append(data)
        reply = await shell.kernel.run(code)
        reports[name] = {"frames": frames, "values": values, "error": reply.get("traceback")}
    return json.dumps(reports)
