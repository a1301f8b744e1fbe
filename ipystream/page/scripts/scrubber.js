// Connects a scrubber's static output to its kernel. This widget is never displayed, so a saved
// notebook names no widget model, and reopens with the panes as they first were.

const STEP_MILLISECONDS = 120;
const PATIENCE_MILLISECONDS = 2000;

function initialize({ model }) {
  const selector = `[data-scrubber="${model.get("key")}"]`;
  const outputs = () => [...document.querySelectorAll(selector)];
  let timer = null;
  let movedAt = 0;
  const drawn = new WeakMap();

  const shown = () => Number(model.get("panes").match(/data-position="(\d+)"/)[1]);
  const isAnswered = () => shown() === model.get("position");
  // A kernel that is busy or gone sends no panes, so the slider returns to those on screen.
  const show = () => {
    const isStalled = !isAnswered() && Date.now() - movedAt > PATIENCE_MILLISECONDS;
    if (isStalled && timer) play(false);
    const position = isStalled ? shown() : model.get("position");
    for (const output of outputs()) {
      if (drawn.get(output) !== model.get("panes")) output.lastElementChild.innerHTML = model.get("panes");
      drawn.set(output, model.get("panes"));
      output.toggleAttribute("data-stalled", isStalled);
      for (const field of output.firstElementChild.querySelectorAll("input, output")) {
        if (field.value !== String(position)) field.value = position;
      }
    }
  };
  const moveTo = (position) => {
    movedAt = Date.now();
    model.set("position", position);
    model.save_changes();
  };
  const play = (shouldPlay) => {
    clearInterval(timer);
    timer = shouldPlay ? setInterval(step, STEP_MILLISECONDS) : null;
    for (const output of outputs()) output.querySelector("button").textContent = timer ? "Pause" : "Play";
  };
  const isAtEnd = () => model.get("position") >= model.get("last");
  const step = () => (isAtEnd() ? play(false) : isAnswered() && moveTo(model.get("position") + 1));

  const onInput = ({ target }) => target.matches(`${selector} input[type=range]`) && moveTo(target.valueAsNumber);
  // JupyterLab would take the arrow keys for its own shortcuts.
  const onKey = (event) => event.key.startsWith("Arrow") && event.target.matches(`${selector} input`) && event.stopPropagation();
  const onClick = ({ target }) => {
    if (!target.matches(`${selector} .ips-controls > button`)) return;
    if (!timer && isAtEnd()) moveTo(0);
    play(!timer);
  };
  model.on("change:position", show);
  model.on("change:panes", show);
  // After a reload, the output is drawn at any later time, and as it was first saved.
  const watch = setInterval(show, 250);

  // The controls show only while there is a kernel to answer them.
  const style = document.createElement("style");
  style.textContent = `${selector} > .ips-controls { display: flex !important; } ${selector}:not([data-stalled]) > .ips-limit { display: none; }`;
  document.head.append(style);
  document.addEventListener("input", onInput);
  document.addEventListener("click", onClick);
  window.addEventListener("keydown", onKey, true);
  return () => {
    play(false);
    clearInterval(watch);
    style.remove();
    document.removeEventListener("input", onInput);
    document.removeEventListener("click", onClick);
    window.removeEventListener("keydown", onKey, true);
  };
}

export default { initialize };
