const fill = (e) => { e.clipboardData.setData('text', text); e.preventDefault(); e.stopPropagation() };
window.addEventListener('copy', fill, true);
if (document.execCommand('copy')) this.innerText = 'Copied';
window.removeEventListener('copy', fill, true);
setTimeout(() => this.innerText = '', 1500)
