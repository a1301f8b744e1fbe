// Keeps a scrolling box at its end while it grows, unless the reader has left the end.

const SLACK = 8;
const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight <= SLACK;
const isShown = (box) => box.checkVisibility();

// Where each box was last put, or Infinity once the reader has left. Being short of the end says
// nothing by itself, as the box may have grown while it was hidden.
const placedAt = new WeakMap();

function hasLeftEnd(box) {
  if (!isShown(box)) return placedAt.get(box) === Infinity;
  const hasLeft = !isAtEnd(box) && box.scrollTop < (placedAt.get(box) ?? 0) - 1;
  if (hasLeft) placedAt.set(box, Infinity);
  else if (placedAt.get(box) === Infinity) placedAt.set(box, box.scrollTop);
  return hasLeft;
}

function moveToEnd(box) {
  box.scrollTop = box.scrollHeight;
  placedAt.set(box, box.scrollTop);
}

// Holds a box at its end for a moment, while what is there is laid out.
function holdAtEnd(box) {
  const observer = new ResizeObserver(() => moveToEnd(box));
  observer.observe(box.firstElementChild);
  const release = () => observer.disconnect();
  for (const name of ["wheel", "pointerdown", "keydown"]) box.addEventListener(name, release, { once: true });
  setTimeout(release, 500);
}

// A widget that is given a height, or the box that holds it, scrolls too.
const BOXES = ".ips-scroll, .ips-widget-box, .widget-box";

function* boxesAround(node) {
  let box = (node.closest ? node : node.parentElement)?.closest(BOXES);
  for (; box; box = box.parentElement?.closest(BOXES)) yield box;
}

class Follower {
  // The boxes that grew last, or while they were hidden.
  grown = new Set();

  constructor(root) {
    this.changes = new MutationObserver(() => {});
    this.changes.observe(root, { childList: true, characterData: true, subtree: true });
    // A hidden tab can be neither measured nor scrolled, so catch up when it is shown again.
    this.sizes = new ResizeObserver(() => {
      if (this.wasHidden && isShown(root)) this.catchUp();
      this.wasHidden = !isShown(root);
    });
    this.sizes.observe(root);
  }

  through(change) {
    // Once a box has grown, a reader who had come back to its end is no longer there.
    if (!this.wasHidden) for (const box of this.grown) hasLeftEnd(box);
    change();
    const targets = new Set(this.changes.takeRecords().map((record) => record.target));
    const boxes = [...targets].flatMap((node) => [...boxesAround(node)]);
    const waiting = [...this.grown].filter((box) => this.wasHidden && box.isConnected);
    if (targets.size) this.grown = new Set([...waiting, ...boxes]);
    for (const box of this.grown) if (box.closest("details:not([open])")) this.grown.delete(box);
    if (!this.wasHidden) for (const box of new Set(boxes)) hasLeftEnd(box);
    this.catchUp();
  }

  catchUp() {
    for (const box of this.grown) if (placedAt.get(box) !== Infinity && isShown(box)) moveToEnd(box);
  }

  close() {
    this.changes.disconnect();
    this.sizes.disconnect();
  }
}
