// What the reader has done to a page: selected, opened and scrolled. It is noted before the DOM
// changes, and put back afterwards.

const withoutSpace = (text) => text.replace(/\s+/g, "");
const joined = (nodes) => nodes.map((node) => node.data).join("");

function selectedRange(root) {
  const selection = getSelection();
  const range = selection.rangeCount && selection.getRangeAt(0);
  return range && !range.collapsed && root.contains(range.commonAncestorContainer) ? range : null;
}

function isBeingRead(fold) {
  const isScrolled = [...fold.querySelectorAll(".ips-scroll")].some(hasLeftEnd);
  return isScrolled || selectedRange(fold) || fold.contains(document.activeElement);
}

// Returns the text nodes that both a live page and its static HTML have.
function contentTexts(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) {
    if (!walker.currentNode.parentElement.matches("style, button, .ips-spoken")) nodes.push(walker.currentNode);
  }
  return nodes;
}

// Returns how many of the nodes pass a test that the first ones pass and the others fail.
function countPassing(nodes, test) {
  let [low, high] = [0, nodes.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(nodes[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

// A selection is noted as its text and its place, with no white space, which markup may change.
function noteSelection(root) {
  const range = selectedRange(root);
  if (!range) return null;
  const nodes = contentTexts(root);
  const first = countPassing(nodes, (node) => range.comparePoint(node, node.length) < 0);
  const end = countPassing(nodes, (node) => range.comparePoint(node, 0) <= 0);
  const skipped = nodes[first] === range.startContainer ? range.startOffset : 0;
  const pieces = nodes.slice(first, end).map((node) => node.data);
  if (nodes[end - 1] === range.endContainer) pieces.push(pieces.pop().slice(0, range.endOffset));
  const { anchorNode, anchorOffset } = getSelection();
  return {
    whole: withoutSpace(range.toString()),
    text: withoutSpace(pieces.join("").slice(skipped)),
    offset: withoutSpace(joined(nodes.slice(0, first)) + pieces.join("").slice(0, skipped)).length,
    isBackward: anchorNode === range.endContainer && anchorOffset === range.endOffset,
  };
}

// Returns the node and offset of the character that has `count` others before it.
function locate(nodes, count) {
  for (const node of nodes) {
    const length = withoutSpace(node.data).length;
    if (count < length) return [node, [...node.data.matchAll(/\S/g)][count].index];
    count -= length;
  }
}

function restoreSelection(root, noted) {
  if (!noted?.text || withoutSpace(selectedRange(root)?.toString() ?? "") === noted.whole) return;
  const nodes = contentTexts(root);
  const all = withoutSpace(joined(nodes));
  const places = [all.lastIndexOf(noted.text, noted.offset), all.indexOf(noted.text, noted.offset)];
  const distance = (place) => Math.abs(place - noted.offset);
  const [place] = places.filter((each) => each >= 0).sort((a, b) => distance(a) - distance(b));
  if (place === undefined) return;
  const [last, offset] = locate(nodes, place + noted.text.length - 1);
  const ends = [locate(nodes, place), [last, offset + 1]];
  getSelection().setBaseAndExtent(...(noted.isBackward ? ends.reverse() : ends).flat());
}

const foldsIn = (output) => [...output.querySelectorAll(".ips details")];
const boxesIn = (output) => [...output.querySelectorAll(".ips-scroll")];
const focusablesIn = (output) => [...output.querySelectorAll(".ips :is(summary, a[href], [tabindex])")];

function noteReader(output) {
  return {
    folds: foldsIn(output).map((fold) => fold.open),
    boxes: boxesIn(output).map((box) => ({ top: box.scrollTop, isAtEnd: isAtEnd(box) })),
    focus: focusablesIn(output).indexOf(document.activeElement),
    selection: noteSelection(output),
  };
}

function restoreReader(output, { folds, boxes, focus, selection }) {
  const [newFolds, newBoxes] = [foldsIn(output), boxesIn(output)];
  if (newFolds.length !== folds.length || newBoxes.length !== boxes.length) return;
  newFolds.forEach((fold, index) => fold.open === folds[index] || (fold.open = folds[index]));
  newBoxes.forEach((box, index) => {
    const { top, isAtEnd } = boxes[index];
    if (!top) return;
    // A saved tree is laid out only where it is seen, so a position in it means nothing until then.
    if (!isAtEnd) box.classList.add("ips-laid-out");
    box.scrollTop = isAtEnd ? box.scrollHeight : top;
    if (isAtEnd) holdAtEnd(box);
  });
  focusablesIn(output)[focus]?.focus({ preventScroll: true });
  restoreSelection(output, selection);
}
