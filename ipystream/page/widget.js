// The front end of StreamWidget. A message is [serial, patches], and then the state if that has
// changed. Nodes and patches are described in patches.py.
//
// The model keeps the page as a tree of strings, so that a view shown late is complete.
// A view changes its DOM in place, so that selection, folds and scroll position survive.

const isLeaf = (node) => typeof node === "string";

function spellOut(node, known) {
  if (isLeaf(node)) return node;
  if (node.length === 3) return known.slice(node[0], node[1]).join("") + node[2];
  return [node[0], node[1].map((child) => spellOut(child, known))];
}

// Returns the same patches, with their quotations spelled out.
function patchTree(nodes, patches) {
  return patches.map(([index, what, inner]) => {
    if (typeof what !== "number") {
      nodes[index][0] = what ?? nodes[index][0];
      return [index, what, patchTree(nodes[index][1], inner)];
    }
    const known = [...nodes.slice(index, index + what).filter(isLeaf).join("")];
    const added = inner.map((node) => spellOut(node, known));
    nodes.splice(index, what, ...added);
    return [index, what, added];
  });
}

// COPY_BUTTON is defined by widget.py.
function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const code of template.content.querySelectorAll("pre.ips-code")) {
    code.insertAdjacentHTML("afterbegin", COPY_BUTTON);
  }
  return [...template.content.childNodes];
}

// For each element that holds blocks: the DOM nodes of each block.
const blocksOf = new WeakMap();
// For each fold: whether the kernel last wanted it open. The reader's choice stands until then.
const wantedOpen = new WeakMap();

function copyAttributes(target, source) {
  const isOurs = (name) => name !== "open";
  for (const name of target.getAttributeNames().filter(isOurs)) {
    if (!source.hasAttribute(name)) target.removeAttribute(name);
  }
  for (const name of source.getAttributeNames().filter(isOurs)) {
    const value = source.getAttribute(name);
    if (target.getAttribute(name) !== value) target.setAttribute(name, value);
  }
  if (target.localName === "details" && wantedOpen.get(target) !== source.open) {
    wantedOpen.set(target, source.open);
    target.open = source.open;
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
    if (node.nodeType !== Node.ELEMENT_NODE) return node;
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

function patchElement(parent, patches) {
  const blocks = blocksOf.get(parent);
  for (const [index, what, inner] of patches) {
    if (typeof what === "number") {
      const following = blocks.slice(index + what).find((nodes) => nodes.length)?.[0] ?? null;
      const morph = new Morph(parent, blocks.slice(index, index + what).flat(), following);
      blocks.splice(index, what, ...inner.map((block) => morph.placeBlock(block)));
      morph.dropRest();
    } else {
      if (what) copyAttributes(blocks[index][0], parse(what)[0]);
      patchElement(blocks[index][0], inner);
    }
  }
}

// Runs `change`, and keeps each scrolling block at its end unless the reader has left it.
function followingEnds(root, change) {
  const scrollers = () => [...root.querySelectorAll(".ips-scroll")];
  const isAway = (box) => box.scrollHeight - box.scrollTop - box.clientHeight > 8;
  const away = new Set(scrollers().filter(isAway));
  change();
  for (const box of scrollers()) {
    if (!away.has(box)) box.scrollTop = box.scrollHeight;
  }
}

function followKernel(page, model) {
  const load = () => {
    const { serial, nodes, state } = structuredClone(model.get("_page"));
    Object.assign(page, { serial, nodes, state, isLost: false });
    for (const view of page.views) view.reset();
  };
  const receive = ([serial, patches, state]) => {
    if (serial <= page.serial || page.isLost) return;
    if (serial > page.serial + 1) {
      page.isLost = true;
      model.send("page");
      return;
    }
    Object.assign(page, { serial, state: state ?? page.state });
    const spelledOut = patchTree(page.nodes, patches);
    for (const view of page.views) view.apply(spelledOut);
  };
  load();
  model.on("change:_page", load);
  model.on("msg:custom", receive);
}

function addView(page, model, el) {
  el.innerHTML =
    '<div class="ips ips-widget mathjax_ignore tex2jax_ignore"><div></div>' +
    '<button type="button" class="ips-stop" hidden>Stop</button>' +
    '<span class="ips-spoken" role="status"></span></div>';
  const [content, stop, spoken] = el.firstChild.children;
  stop.addEventListener("click", () => model.send("stop"));

  const showState = () => {
    content.setAttribute("aria-busy", Boolean(page.state.busy));
    stop.hidden = !page.state.canStop;
  };
  const view = {
    reset() {
      content.replaceChildren();
      spoken.textContent = "";
      blocksOf.set(content, []);
      patchElement(content, [[0, 0, page.nodes]]);
      showState();
    },
    apply(patches) {
      followingEnds(content, () => patchElement(content, patches));
      spoken.textContent = page.state.announcement ?? "";
      showState();
    },
  };
  view.reset();
  page.views.add(view);
  return () => page.views.delete(view);
}

export default () => {
  const page = { views: new Set() };
  return {
    // A listener added in `render` would miss the first messages.
    initialize: ({ model }) => followKernel(page, model),
    render: ({ model, el }) => addView(page, model, el),
  };
};
