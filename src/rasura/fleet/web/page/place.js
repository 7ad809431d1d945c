// Keeps the reader's place, through a refresh and through the browser's history.

/** How far down each entry of the history was when the reader left it. */
const places = new Map();
let entry = null;
history.scrollRestoration = "manual";

/** Returns what to do once a view is drawn: go back to where it was, or else show `start`. */
function arrival(start) {
  if (entry) places.set(entry, scrollY);
  entry = history.state ?? Math.random();
  history.replaceState(entry, "");
  const place = places.get(entry);
  if (place !== undefined) return () => scrollTo(0, place);
  return () => start?.getBoundingClientRect().top < 0 && start.scrollIntoView();
}

/** Names what can be focused, scrolled or opened in a part, by what it is and not where. */
function landmarks(node) {
  const found = new Map();
  for (const each of node.querySelectorAll("a, summary, details, .scroll")) {
    let name = [each.tagName, each.getAttribute("href"), each.closest("details")?.id].join(" ");
    while (found.has(name)) name += "+";
    found.set(name, each);
  }
  return found;
}

/** Changes a part, and gives the new nodes the focus, scrolling and open reports of the old. */
function keepingPlace(node, change) {
  const before = [...landmarks(node)].map(([name, each]) => {
    const { scrollLeft, open } = each;
    return { name, scrollLeft, open, focused: each === document.activeElement };
  });
  change();
  const after = landmarks(node);
  for (const { name, scrollLeft, open, focused } of before) {
    const each = after.get(name);
    if (each && open) each.open = true;
    if (each && scrollLeft) each.scrollLeft = scrollLeft;
    if (each && focused) each.focus({ preventScroll: true });
  }
}
