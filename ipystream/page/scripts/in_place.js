// The front end of in_place.py, which defines STYLES. <ips-copy> marks a stream's own output, and
// each <ips-patch> brings a message. Both are seen as JupyterLab renders them, also off screen.

const OUTPUT = ".jp-OutputArea-child";
const GRACE_SECONDS = 4;

// Inside ipywidgets.Output, ours is within a widget of its own, which is emptied for each update.
const outputOf = (element) => (element.closest(".ips-slot") ?? element).closest(OUTPUT);

async function unpack(data) {
  const bytes = Uint8Array.from(atob(data), (each) => each.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

// The live page of one output. It stands beside the element that JupyterLab renders into, so an
// update of the copy leaves it alone. A copy that was pasted or reopened never gets the next patch,
// so it stays as it is.
class LiveOutput {
  static all = new WeakMap();
  queue = Promise.resolve();

  constructor(output, copy) {
    this.key = copy.getAttribute("key");
    this.output = output;
    this.rendered = [...output.children].find((child) => child.contains(copy));
    this.page = new Page((request) => document.dispatchEvent(new Event(`ips-${request}-${this.key}`)));
    this.updates = new MutationObserver(() => this.rendered.querySelector("ips-copy") || this.end());
    this.updates.observe(this.rendered, { childList: true, subtree: true });
    LiveOutput.all.set(output, this);
  }

  // Unpacking takes a while, and messages must keep their order.
  inTurn(step) {
    this.queue = this.queue.then(step).catch(reportError);
  }

  takeCopy(copy) {
    const serial = Number(copy.getAttribute("serial"));
    const isInWidget = copy.closest(".ips-slot");
    if (this.view) this.setAside();
    this.inTurn(async () => {
      const isLive = serial === 1 || this.page.serial > 0 || isInWidget;
      if (serial > this.page.serial) {
        if (!copy.getAttribute("data")) return this.hide();
        this.page.load(await unpack(copy.getAttribute("data")));
        if (isLive) this.expectMore(1);
      }
      if (isLive) this.show();
    });
  }

  takePatch(patch) {
    const unpacking = unpack(patch.getAttribute("data"));
    this.inTurn(async () => {
      const message = await unpacking;
      if (message) this.page.receive(message);
      if (message?.[0] === this.page.serial && message[0] > this.copySerial()) this.show();
      this.expectMore(Number(patch.getAttribute("next")));
    });
  }

  copySerial() {
    return Number(this.rendered.querySelector("ips-copy")?.getAttribute("serial"));
  }

  // Nothing tells an output that its kernel is gone, or that its cell was cut and pasted.
  expectMore(seconds) {
    if (this.page.isAbandoned) this.page.change({});
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.page.abandon(), 1000 * (2 * seconds + GRACE_SECONDS));
  }

  show() {
    if (this.view) return;
    const host = document.createElement("div");
    host.className = "jp-RenderedHTMLCommon jp-RenderedHTML jp-OutputArea-output";
    this.rendered.after(host);
    this.rendered.style.display = "none";
    this.view = new StreamView(this.page, host);
    this.setAside();
  }

  // The document holds the answer only once. What is saved is the output's model, not its elements.
  setAside() {
    const root = this.rendered.querySelector(".ips");
    const placeholder = new Text();
    root?.replaceWith(placeholder);
    this.putBack = () => root && placeholder.replaceWith(root);
  }

  // Shows what JupyterLab has rendered again, with the reader's folds, scrolling and selection.
  hide() {
    if (!this.view) return;
    const host = this.view.root.parentNode;
    const noted = noteReader(host);
    this.view.close();
    this.view = null;
    host.remove();
    this.putBack();
    this.rendered.style.display = "";
    restoreReader(this.rendered, noted);
    return noted;
  }

  // The finished answer has replaced the copy.
  end() {
    this.updates.disconnect();
    LiveOutput.all.delete(this.output);
    // JupyterLab is about to look for formulas that have no MathML, to typeset them.
    if (this.view && !this.rendered.querySelector(".mathjax_process:first-child")) this.setAside();
    this.inTurn(() => {
      clearTimeout(this.timer);
      const noted = this.hide();
      if (noted && this.rendered.querySelector(".ips-slot")) carryOverRedraw(this.output, noted);
    });
  }
}

// An ipywidgets.Output draws all of its outputs again when the answer is stored in it.
function carryOverRedraw(output, noted) {
  const area = output.parentElement;
  if (!area) return;
  const index = [...area.children].indexOf(output);
  const folds = foldsIn(output);
  const observer = new MutationObserver(() => {
    if (output.parentElement) return;
    observer.disconnect();
    const stored = area.children[index];
    if (stored) restoreReader(stored, { ...noted, folds: folds.map((fold) => fold.open) });
  });
  observer.observe(area, { childList: true });
}

function onCopy(copy, output) {
  const known = LiveOutput.all.get(output);
  (known ?? new LiveOutput(output, copy)).takeCopy(copy);
}

function onPatch(patch, carrier) {
  carrier.style.display = "none";
  for (const output of carrier.parentElement?.children ?? []) {
    const live = LiveOutput.all.get(output);
    if (live?.key === patch.getAttribute("key")) live.takePatch(patch);
  }
}

// A new output is rendered before it is put in its place, hence the wait.
function define(name, handle) {
  customElements.define(name, class extends HTMLElement {
    constructor() {
      super();
      queueMicrotask(() => outputOf(this) && handle(this, outputOf(this)));
    }
  });
}

unpack(STYLES).then((textContent) => document.head.append(Object.assign(document.createElement("style"), { textContent })));
define("ips-copy", onCopy);
define("ips-patch", onPatch);
