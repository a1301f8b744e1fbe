"""A judge of "model text is only text" that shares no code with the sanitiser."""

import re
from html.parser import HTMLParser

ACTIVE_TAGS = {
    *("script", "style", "link", "meta", "base", "iframe", "frame", "object", "embed", "svg"),
    *("form", "button", "textarea", "select", "video", "audio", "source", "template", "noscript"),
}
VOID_TAGS = {"br", "hr", "img", "input", "wbr", "col"}
OWN_CLASS = re.compile(r"ips-[\w-]+|language-.+|math|mathjax_process|tex2jax_process")
HARMFUL_STYLE = re.compile(r"url\s*\(|position|z-index|@import|\\", re.IGNORECASE)
SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):")


class QuotedMarkerDetector(HTMLParser):
    def __init__(self, images):
        super().__init__()
        self.images, self.found, self.open = images, [], []

    def handle_starttag(self, tag, attrs):
        attributes = {name: value or "" for name, value in attrs}
        if tag in ACTIVE_TAGS or (tag == "img" and not self.images):
            self.found.append(f"<{tag}>")
        if tag == "input" and not (
            attributes.get("type") == "checkbox" and "disabled" in attributes
        ):
            self.found.append("a live <input>")
        if tag == "a" and "href" in attributes and attributes.get("rel") != "noopener noreferrer":
            self.found.append("a link without rel")
        self.found += [f"{n}={v!r} on <{tag}>" for n, v in attributes.items() if is_harmful(n, v)]
        if tag not in VOID_TAGS:
            self.open.append(tag)

    def handle_endtag(self, tag):
        if tag not in VOID_TAGS and (not self.open or self.open.pop() != tag):
            self.found.append(f"unbalanced </{tag}>")


def is_harmful(name, value):
    if name in ("href", "src"):
        scheme = SCHEME.match(re.sub(r"[\x00-\x20]", "", value).lower())
        return bool(scheme) and scheme[1] not in ("http", "https", "mailto")
    if name == "class":
        return not all(OWN_CLASS.fullmatch(word) for word in value.split())
    if name == "style":
        return bool(HARMFUL_STYLE.search(value))
    return name in ("id", "name", "srcset", "background") or name.startswith(("on", "data-"))


def breaches(html, *, images=False):
    """Return each way in which `html` breaks the policy."""
    judge = QuotedMarkerDetector(images)
    judge.feed(html)
    judge.close()
    return judge.found + [f"unclosed <{tag}>" for tag in judge.open]
