"""What a page must not do on a narrow screen."""

PHONE = {"width": 390, "height": 844}
FAULTS = r"""() => {
  const faults = [], shown = (element) => element.checkVisibility();
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  for (const table of [...document.querySelectorAll(".table-wrap > table:not(.sheet)")].filter(shown)) {
    const frame = table.parentElement;
    if (frame.scrollWidth > frame.clientWidth + 1) faults.push(`a table scrolls: ${table.innerText.slice(0, 60)}`);
  }
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode;
    if (text.parentElement.closest("pre, textarea, .sheet")) continue;
    for (const found of text.data.matchAll(/(R\$|COP|\$)\u00a0?\d[\d.,]*\d/g)) {
      const range = new Range();
      range.setStart(text, found.index);
      range.setEnd(text, found.index + found[0].length);
      const lines = new Set([...range.getClientRects()].map((box) => box.top));
      if (lines.size > 1 || range.getBoundingClientRect().right > innerWidth) faults.push(`${found[0]} is broken`);
    }
  }
  return faults;
}"""


def cut_off(page):
    """Tables that scroll sideways, and amounts that break or lie off the screen."""
    return page.evaluate(FAULTS)
