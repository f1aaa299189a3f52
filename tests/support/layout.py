"""Finds what makes a page hard to read: broken words, and anything that is cut or scrolls sideways."""

FAULTS = r"""() => {
    const faults = [], width = document.documentElement.clientWidth;
    const named = (node) => `${node.tagName}#${node.id} ${node.textContent.slice(0, 40)}`;
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        // A path or an address can be longer than a line, and then has to break somewhere.
        const text = texts.currentNode.data.replace(/\S*\/\S*/g, (path) => " ".repeat(path.length));
        for (const word of text.matchAll(/[\p{L}\d]+/gu)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            const lines = new Set([...range.getClientRects()].filter((box) => box.width).map((box) => box.top));
            if (lines.size > 1) faults.push(`broken: ${word[0]}`);
        }
    }
    for (const node of document.querySelectorAll("html, body, body :not(svg *, input, option, .plot, .plot *)")) {
        if (!node.checkVisibility()) continue;
        const edge = node.parentElement?.closest(".card")?.getBoundingClientRect().right ?? width;
        if (node.getBoundingClientRect().right > edge + 1) faults.push(`sticks out: ${named(node)}`);
        if (node.clientWidth && node.scrollWidth > node.clientWidth + 1 + 8 * node.matches("details")) {
            faults.push(`too wide inside: ${named(node)}`);
        }
    }
    return faults;
}"""


def layout_faults(page):
    return page.evaluate(FAULTS)
