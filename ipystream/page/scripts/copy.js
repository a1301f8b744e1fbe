const put=e=>{e.clipboardData.setData('text',text);e.preventDefault();e.stopPropagation()};
self.addEventListener('copy',put,true);
if(document.execCommand('copy'))this.innerText='Copied';
self.removeEventListener('copy',put,true);
setTimeout(()=>this.innerText='',1500)
