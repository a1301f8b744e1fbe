// Connects a scrubber's static output to its kernel. This widget is never displayed, so a saved
// notebook names no widget model, and reopens with the panes as they first were.

const STEP_MILLISECONDS = 120;

function initialize({ model }) {
  const selector = `[data-scrubber="${model.get("key")}"]`;
  const outputs = () => [...document.querySelectorAll(selector)];
  let timer = null;

  const moveTo = (position) => {
    model.set("position", position);
    model.save_changes();
  };
  const play = (shouldPlay) => {
    clearInterval(timer);
    timer = shouldPlay ? setInterval(step, STEP_MILLISECONDS) : null;
    for (const output of outputs()) output.querySelector("button").textContent = timer ? "Pause" : "Play";
  };
  const isAtEnd = () => model.get("position") >= model.get("last");
  const step = () => (isAtEnd() ? play(false) : moveTo(model.get("position") + 1));

  const onInput = ({ target }) => target.matches(`${selector} input[type=range]`) && moveTo(target.valueAsNumber);
  // JupyterLab would take the arrow keys for its own shortcuts.
  const onKey = (event) => event.key.startsWith("Arrow") && event.target.matches(`${selector} input`) && event.stopPropagation();
  const onClick = ({ target }) => {
    if (!target.matches(`${selector} .ips-controls > button`)) return;
    if (!timer && isAtEnd()) moveTo(0);
    play(!timer);
  };
  model.on("change:position", () => {
    for (const output of outputs()) {
      output.querySelector("input").value = output.querySelector("output").value = model.get("position");
    }
  });
  model.on("change:panes", () => {
    for (const output of outputs()) output.lastElementChild.innerHTML = model.get("panes");
  });

  // The controls show only while there is a kernel to answer them.
  const style = document.createElement("style");
  style.textContent = `${selector} > .ips-controls { display: flex !important; } ${selector} > .ips-limit { display: none; }`;
  document.head.append(style);
  document.addEventListener("input", onInput);
  document.addEventListener("click", onClick);
  window.addEventListener("keydown", onKey, true);
  return () => {
    play(false);
    style.remove();
    document.removeEventListener("input", onInput);
    document.removeEventListener("click", onClick);
    window.removeEventListener("keydown", onKey, true);
  };
}

export default { initialize };
