"""What a reader sees of our HTML."""

import lxml.html


def text_of(html):
    page = lxml.html.fromstring(f"<div>{html}</div>")
    for unseen in page.xpath("//style | //button | //*[@class='ips-spoken']"):
        unseen.drop_tree()
    for block in page.iter("p", "div"):
        block.tail = f" {block.tail or ''}"
    return " ".join(page.text_content().split())
