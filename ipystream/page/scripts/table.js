const read = (cell) => {
  const copy = cell.cloneNode(true), each = (name) => copy.querySelectorAll(name);
  for (const extra of each('.ips-repair, .ips-mathml:not(:only-child), summary, .ips-limit, sup:has(a)')) extra.remove();
  for (const end of each('br, p, li')) end.after('\n');
  for (const raised of each('sup')) if (raised.textContent[0] != '[') raised.before('^');
  for (const tex of each('.ips-tex')) tex.textContent = tex.textContent.replace(/^\\[([]|\\[)\]]$/g, '');
  for (const link of each('a[href]')) {
    const address = link.getAttribute('href'), words = link.textContent;
    if (![address, unescape(address)].some((one) => [one, one.replace(/^(mailto:|https?:..)/, '')].includes(words))) link.after(` (${address})`);
  }
  return [copy.textContent.trim(), ...Array(cell.colSpan - 1).fill('')];
};
const safe = (value = '') => {
  if (/^\s*[=+@-]./s.test(value) && !/^[+-]\p{Sc}?[\d.,]+(e[+-]?\d+)?%?$/iu.test(value)) value = `'${value}`;
  return /[\t\r\n"]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value;
};
const shown = [...this.closest('table').rows].filter((row) => !row.matches('.ips-left-out'));
let rows = shown.map((row) => [...row.cells].filter((cell) => !cell.matches('.ips-row, .ips-why')).flatMap(read));
if (shown[0].querySelector('.ips-row')) {
  const records = shown.map((row, n) => new Map(JSON.parse(row.querySelector('.ips-row > span')?.title ?? null) ?? rows[0].map((name, i) => [name, rows[n][i]]))).slice(1);
  const unused = [...shown[0].querySelectorAll('.ips-unused')].flatMap(read);
  const names = [...new Set(records.flatMap((record) => [...record.keys()]))].filter((name) => !unused.includes(name));
  rows = [names, ...records.map((record) => names.map((name) => record.get(name)))];
} else rows = rows.filter((row, n) => !n || !(`${row}` == rows[0] || /^(,|[-:=]{2,}|\.{3,}|…)*$/.test(row)));
const text = rows.map((row) => row.map(safe).join('\t')).join('\n');
