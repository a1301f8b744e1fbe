// Runs cells in JupyterLite's own kernel: node run.mjs SITE CELLS_JSON
import { loadPyodide } from "pyodide";

const [site, cells] = process.argv.slice(2);
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/site", site);
pyodide.runPython("import sys; sys.path.append('/site')");
console.log(await pyodide.pyimport("front_end").run(cells));
process.exit(0);
