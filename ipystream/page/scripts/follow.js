// Keeps a scrolling box at its end while it grows, unless the reader has left the end.

const SLACK = 8;
const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight <= SLACK;
const isShown = (box) => box.checkVisibility();
// A reversed box follows by itself while `scrollTop` is exactly 0. Rounding lets it go a pixel
// further, and from there the browser holds the text still and the end moves out of sight.
const isReversed = (box) => getComputedStyle(box).flexDirection === "column-reverse";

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
  // The boxes that grew last, and those that have grown since they could last be scrolled.
  grown = new Set();
  behind = new Set();

  constructor(root) {
    this.changes = new MutationObserver(() => {});
    this.changes.observe(root, { childList: true, characterData: true, subtree: true });
    // A box in a hidden tab cannot be scrolled, so catch up when it is seen again.
    this.sightings = new IntersectionObserver(() => this.catchUp());
    this.sightings.observe(root);
  }

  through(change) {
    for (const box of this.grown) {
      // Once a box has grown, a reader who had come back to its end is no longer there.
      hasLeftEnd(box);
      if (isReversed(box) && box.scrollTop > 0) box.scrollTop = 0;
    }
    change();
    const targets = new Set(this.changes.takeRecords().map((record) => record.target));
    if (targets.size) this.grown = new Set([...targets].flatMap((node) => [...boxesAround(node)]));
    for (const box of targets.size ? this.grown : []) {
      if (!box.closest("details:not([open])")) this.behind.add(box);
    }
    this.catchUp();
  }

  catchUp() {
    for (const box of [...this.behind].filter(isShown)) {
      this.behind.delete(box);
      if (!isReversed(box) && !hasLeftEnd(box)) moveToEnd(box);
    }
  }

  close() {
    this.changes.disconnect();
    this.sightings.disconnect();
  }
}
