// Passes the clicks on one stream's Stop button to the kernel, which shows it once "ready" arrives.

function initialize({ model }) {
  const name = `ips-stop-${model.get("key")}`;
  const stop = () => model.send("stop");
  document.addEventListener(name, stop);
  model.send("ready");
  return () => document.removeEventListener(name, stop);
}

export default { initialize };
