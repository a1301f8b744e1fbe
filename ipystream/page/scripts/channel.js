// The front end of the channel. It shows each stream inside the <ips-stream> element with its key.
// A message is [key, a page's message].

// An element can be defined only once, and each kernel loads this module, so it only tells them all.
if (!customElements.get("ips-stream")) {
  customElements.define("ips-stream", class extends HTMLElement {
    connectedCallback() {
      document.dispatchEvent(new CustomEvent("ips-stream", { detail: this }));
    }
  });
}

function initialize({ model }) {
  const pages = new Map();

  const show = (element) => {
    const page = pages.get(element.getAttribute("key"));
    const isShown = [...(page?.views ?? [])].some((view) => view.root.parentNode === element);
    if (page?.serial && !isShown) new StreamView(page, element);
  };
  // When the element is connected, its children have yet to be.
  const onConnected = ({ detail }) => queueMicrotask(() => show(detail));

  const forget = (key) => {
    for (const view of pages.get(key)?.views ?? []) view.close();
    pages.delete(key);
  };
  const change = (key, apply) => {
    if (!pages.has(key)) pages.set(key, new Page((request) => model.send([key, request])));
    const page = pages.get(key);
    const isNew = !page.serial;
    apply(page);
    if (isNew) document.querySelectorAll(`ips-stream[key="${key}"]`).forEach(show);
    if (page.isOriginal && page.state.isReplaced) forget(key);
  };
  const load = () => {
    for (const [key, snapshot] of Object.entries(model.get("_pages"))) change(key, (page) => page.load(snapshot));
  };

  load();
  model.on("change:_pages", load);
  model.on("msg:custom", ([key, message]) => change(key, (page) => {
    page.isOriginal ||= message[0] === 1;
    page.receive(message);
  }));
  whenDisconnected(model, () => pages.forEach((page) => page.abandon()));
  document.addEventListener("ips-stream", onConnected);
  model.send("ready");
  return () => document.removeEventListener("ips-stream", onConnected);
}

export default { initialize };
