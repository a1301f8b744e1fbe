// The body of a copy button's click handler. It is inline because an output has no script of
// its own, and short because each output repeats it.
const text = this.dataset.text ?? this.nextSibling.textContent;
// Unlike navigator.clipboard, the copy command also works on plain http and in frames.
const fill = (event) => {
  event.clipboardData.setData('text/plain', text);
  event.preventDefault();
  event.stopPropagation();
};
window.addEventListener('copy', fill, true);
if (document.execCommand('copy')) this.textContent = 'Copied';
window.removeEventListener('copy', fill, true);
setTimeout(() => this.textContent = 'Copy', 1500);
