// One stream's page, as a tree of strings. Messages, nodes and patches are described in patches.py.
//
// A patch copies the nodes on its path and changes none. So a view can skip any number of
// messages, and find what has changed since it last drew by comparing identities.

const isLeaf = (node) => typeof node === "string";

function spellOut(node, known) {
  if (isLeaf(node)) return node;
  if (node.length === 3) return known.slice(node[0], node[1]).join("") + node[2];
  return [node[0], node[1].map((child) => spellOut(child, known))];
}

function patched(old, patches) {
  let nodes = [...old];
  for (const [index, what, inner] of patches) {
    if (typeof what === "number") {
      const known = [...nodes.slice(index, index + what).filter(isLeaf).join("")];
      const added = inner.map((node) => spellOut(node, known));
      nodes = nodes.slice(0, index).concat(added, nodes.slice(index + what));
    } else {
      nodes[index] = [what ?? nodes[index][0], patched(nodes[index][1], inner)];
    }
  }
  return nodes;
}

class Page {
  serial = 0;
  nodes = [];
  state = {};
  views = new Set();
  isLost = false;
  isAbandoned = false;
  // Whether this browser page saw the stream begin. Only then does the static HTML reach it.
  isOriginal = false;

  // `ask` sends a request to the kernel.
  constructor(ask) {
    this.ask = ask;
  }

  load({ serial, nodes, state }) {
    if (serial >= this.serial) this.change({ serial, nodes, state, isLost: false });
  }

  receive([serial, patches, state]) {
    if (serial <= this.serial || this.isLost) return;
    if (serial > this.serial + 1) {
      this.isLost = true;
      this.ask("page");
      return;
    }
    this.change({ serial, nodes: patched(this.nodes, patches), state: state ?? this.state });
  }

  // Nothing more will come, as when the kernel has been restarted.
  abandon() {
    if (this.state.busy) this.change({ isAbandoned: true });
  }

  change(values) {
    Object.assign(this, { isAbandoned: false }, values);
    for (const view of this.views) view.update();
    if (this.state.isReplaced && this.isOriginal) this.ask("close");
  }
}
