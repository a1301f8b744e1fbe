const lead = event.target.closest('.ips-lead');
if (!lead || (event.key ?? 'Enter') != 'Enter') return;
const above = (box, name) => [...box.querySelectorAll(name)].filter((each) => this.compareDocumentPosition(each) & 2);
const isFooter = this.localName == 'p', box = isFooter ? this.previousSibling : this.closest('.ips-columns > *, .ips-grid td, .jp-OutputArea, body');
let marks = above(box, '.ips-repair'), said = '';
if (lead.localName == 'li') {
  const words = lead.textContent.replace(/ \(\S+ times\)$/, '');
  marks = marks.filter((each) => (said = each.textContent.slice(2).trim() || said).includes(words));
}
if (!marks.length) marks = above(box, '.ips-aside, .ips-tree .ips-c');
const mark = marks[lead.className.match(/\d+/) ?? (lead.turn = ((lead.turn ?? -1) + 1) % marks.length)];
box.querySelector('.ips-here')?.classList.remove('ips-here');
for (let fold = mark; (fold = fold?.parentNode.closest('details')); ) fold.open = true;
mark?.classList.add('ips-here');
mark?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
