// One place in the document where a page is shown.

const STALLED_MILLISECONDS = 8400;
const VIEW_HTML = `<div class="ips ips-widget mathjax_ignore tex2jax_ignore"><div></div>\
<div class="ips-status ips-is-warning" hidden></div>\
<button type="button" class="ips-stop" hidden>Stop</button>\
<span class="ips-spoken" role="status"></span></div>`;
const ABANDONED =
  "Unfinished: the kernel has stopped updating this output. To get the rest, display its result, such as ipystream.last_result(), or run the cell again.";
const UNSAVED =
  "The page was reloaded during this answer, so the notebook will not save it. Display its result to keep it.";

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

class StreamView {
  drawn = [];

  constructor(page, host) {
    host.innerHTML = VIEW_HTML;
    this.page = page;
    this.root = host.firstChild;
    [this.content, this.remark, this.stop, this.spoken] = this.root.children;
    this.stop.addEventListener("click", () => {
      // A busy kernel may take long to answer.
      Object.assign(this.stop, { textContent: "Stopping…", ariaDisabled: true });
      page.ask("stop");
    });
    this.keepStopInReach = this.keepStopInReach.bind(this);
    // An answer that has already ended is read from its start.
    if (!page.state.busy) this.drawNodes();
    this.follower = new Follower(this.content);
    this.draw();
    page.views.add(this);
  }

  // Draws soon. Whatever arrives until then is skipped, so a slow browser does not fall behind.
  update() {
    if (!this.page.state.busy) {
      this.draw();
    } else {
      this.isDue = true;
      if (!this.isDrawing) this.drawWhileDue();
    }
  }

  async drawWhileDue() {
    this.isDrawing = true;
    try {
      while (this.isDue) {
        await new Promise(requestAnimationFrame);
        const started = performance.now();
        if (this.isDue) this.draw();
        await pause(0); // until the browser has painted
        // Rest for longer than that took, so that messages and the reader's input get their turn.
        await pause(2 * (performance.now() - started));
      }
    } finally {
      this.isDrawing = false;
    }
  }

  draw() {
    const selection = noteSelection(this.content);
    this.isDue = false;
    this.follower.through(() => this.drawNodes());
    restoreSelection(this.content, selection);
    this.drawState();
  }

  drawNodes() {
    redraw(this.content, this.drawn, this.page.nodes);
    this.drawn = this.page.nodes;
  }

  drawState() {
    const { isAbandoned, state } = this.page;
    const { busy, canStop, announcement, isReplaced } = isAbandoned ? {} : state;
    const remark = isAbandoned ? ABANDONED : isReplaced && !this.page.isOriginal ? UNSAVED : "";
    this.content.setAttribute("aria-busy", Boolean(busy));
    Object.assign(this.remark, { textContent: remark, hidden: !remark });
    if (!busy) Object.assign(this.stop, { textContent: "Stop", ariaDisabled: null });
    this.root.classList.toggle("ips-abandoned", isAbandoned);
    if (this.spoken.textContent !== (announcement ?? "")) this.spoken.textContent = announcement ?? "";
    this.stop.hidden = !canStop;
    // A listener that stayed would keep the view of a cleared cell alive.
    if (canStop) addEventListener("scroll", this.keepStopInReach, { capture: true, passive: true });
    else removeEventListener("scroll", this.keepStopInReach, { capture: true });
    this.keepStopInReach();
    clearTimeout(this.stallTimer);
    this.root.classList.remove("ips-stalled");
    if (busy) this.stallTimer = setTimeout(() => this.root.classList.add("ips-stalled"), STALLED_MILLISECONDS);
  }

  // `position: sticky` would hold on to the output, which clips, and not to the notebook.
  keepStopInReach() {
    if (this.stop.hidden) return;
    const { top, bottom } = this.root.getBoundingClientRect();
    let visible = innerHeight;
    for (let outer = this.root.parentElement; outer; outer = outer.parentElement) {
      const clips = outer !== document.body && getComputedStyle(outer).overflowY !== "visible";
      if (clips && outer.clientHeight) visible = Math.min(visible, outer.getBoundingClientRect().bottom);
    }
    const lift = Math.min(bottom - visible, bottom - top - 2 * this.stop.offsetHeight);
    this.stop.style.translate = `0 ${-Math.max(lift, 0)}px`;
  }

  close() {
    this.isDue = false;
    this.page.views.delete(this);
    this.follower.close();
    clearTimeout(this.stallTimer);
    removeEventListener("scroll", this.keepStopInReach, { capture: true });
  }
}
