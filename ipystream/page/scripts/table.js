const read = (cell) => {
  const copy = cell.cloneNode(true);
  for (const extra of copy.querySelectorAll('.ips-repair, .ips-aside, .ips-is-info, .ips-mathml:not(:only-child), summary')) extra.remove();
  for (const end of copy.querySelectorAll('br, p, li')) end.after('\n');
  let value = copy.textContent.trim();
  if (/^[=+@-]./s.test(value) && !/^[+-]\p{Sc}?[\d.,]+(e[+-]?\d+)?%?$/iu.test(value)) value = `'${value}`;
  if (/[\t\n"]/.test(value)) value = `"${value.replaceAll('"', '""')}"`;
  return value + '\t'.repeat(cell.colSpan - 1);
};
const text = [...this.closest('table').rows].map((row) => [...row.cells].map(read).join('\t')).join('\n');
