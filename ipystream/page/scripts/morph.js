// Changes the DOM in place to match a page's nodes, so that folds, scrolling and selection survive.

// BUTTONS is defined by patches.py.
function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const each = (selector, change) => template.content.querySelectorAll(selector).forEach(change);
  each("pre.ips-code", (code) => code.insertAdjacentHTML("afterbegin", BUTTONS.code));
  each("table", (table) => table.insertAdjacentHTML("afterbegin", BUTTONS.table));
  each(".ips-count:has(> .ips-lead)", (footer) => {
    footer.outerHTML = BUTTONS.footer.replace("<p", '<p class="ips-count"') + footer.innerHTML;
  });
  // JupyterLab does this for an output. Without it, a click would leave the notebook.
  each("a[href]", (link) => (link.target = "_blank"));
  return [...template.content.childNodes];
}

// For each element that holds blocks: the DOM nodes of each block.
const blocksOf = new WeakMap();
// For each fold: whether the kernel last wanted it open. The reader's choice stands until then.
const wantedOpen = new WeakMap();

// For each batch: which of its answers the reader has opened. Its rows move, and reuse elements.
const openAnswers = new WeakMap();

function keepOpenWithAnswer(fold, answer) {
  const box = fold.closest(".ips-grid");
  const opened = openAnswers.get(box) ?? openAnswers.set(box, {}).get(box);
  if (fold.ontoggle) fold.ontoggle();
  fold.ontoggle = () => (opened[fold.dataset.answer] = fold.open);
  fold.open = Boolean(opened[answer]);
  wantedOpen.set(fold, false);
}

function copyAttributes(target, source) {
  if (source.dataset?.answer) keepOpenWithAnswer(target, source.dataset.answer);
  const isOurs = (name) => name !== "open";
  for (const name of target.getAttributeNames().filter(isOurs)) {
    if (!source.hasAttribute(name)) target.removeAttribute(name);
  }
  for (const name of source.getAttributeNames().filter(isOurs)) {
    const value = source.getAttribute(name);
    if (target.getAttribute(name) !== value) target.setAttribute(name, value);
  }
  if (target.localName === "details" && wantedOpen.get(target) !== source.open) {
    const isNew = !wantedOpen.has(target);
    wantedOpen.set(target, source.open);
    if (isNew || source.open || !isBeingRead(target)) target.open = source.open;
  }
}

function copyText(target, text) {
  // Assigning to `data` would collapse a selection in the part that stays.
  let same = 0;
  while (same < text.length && target.data[same] === text[same]) same++;
  if (same < text.length || same < target.length) {
    target.replaceData(same, target.length - same, text.slice(same));
  }
}

// Puts new content where the `old` nodes are, reusing each one that is of the right kind.
class Morph {
  constructor(parent, old, following) {
    Object.assign(this, { parent, old, following, next: 0 });
  }

  claim(wanted) {
    const candidate = this.old[this.next];
    const fits = candidate?.nodeName === wanted.nodeName;
    const node = fits ? candidate : document.importNode(wanted, false);
    if (fits) this.next++;
    else this.parent.insertBefore(node, candidate ?? this.following);
    if (node.nodeType === Node.TEXT_NODE) copyText(node, wanted.data);
    else copyAttributes(node, wanted);
    return node;
  }

  place(wanted, blocks) {
    const node = this.claim(wanted);
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches(".ips-copy")) return node;
    const inside = new Morph(node, [...node.childNodes], null);
    for (const child of [...wanted.childNodes]) inside.place(child);
    if (blocks) blocksOf.set(node, blocks.map((block) => inside.placeBlock(block)));
    inside.dropRest();
    return node;
  }

  placeBlock(block) {
    if (isLeaf(block)) return parse(block).map((wanted) => this.place(wanted));
    return [this.place(parse(block[0])[0], block[1])];
  }

  dropRest() {
    for (const node of this.old.slice(this.next)) node.remove();
  }
}

const tagOf = (node) => !isLeaf(node) && node[0].match(/^<\w+/)[0];

// Turns the blocks in `parent`, which were drawn from the nodes `old`, into `wanted`.
function redraw(parent, old, wanted) {
  const drawn = blocksOf.get(parent) ?? [];
  const blocks = [];
  // A last block that is still there, such as the footer, need not move through every index.
  const kept = Number(old.length > 0 && old.at(-1) === wanted.at(-1));
  const shared = Math.min(old.length, wanted.length) - kept;
  const replaceUpTo = (oldEnd, wantedEnd) => {
    const start = blocks.length;
    if (start === oldEnd && start === wantedEnd) return;
    const following = drawn.slice(oldEnd).find((nodes) => nodes.length)?.[0] ?? null;
    const morph = new Morph(parent, drawn.slice(start, oldEnd).flat(), following);
    for (const node of wanted.slice(start, wantedEnd)) blocks.push(morph.placeBlock(node));
    morph.dropRest();
  };
  for (let index = 0; index < shared; index++) {
    const [before, after] = [old[index], wanted[index]];
    if (before !== after && !(tagOf(after) && tagOf(after) === tagOf(before))) continue;
    replaceUpTo(index, index);
    blocks.push(drawn[index]);
    if (before === after) continue;
    if (before[0] !== after[0]) copyAttributes(drawn[index][0], parse(after[0])[0]);
    redraw(drawn[index][0], before[1], after[1]);
  }
  replaceUpTo(old.length - kept, wanted.length - kept);
  if (kept) blocks.push(drawn.at(-1));
  blocksOf.set(parent, blocks);
}
