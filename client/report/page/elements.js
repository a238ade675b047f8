// Making elements and writing numbers. Strings only ever become text nodes and attribute values, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

const SVG_NAMESPACE = document.getElementById("drawing").content.firstChild.namespaceURI;
const svg = (tag, attributes, ...children) => fill(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);

/** Three significant digits, and more only before the point. */
const figure = (value) => (value == null ? "-" : value >= 100 || value === 0 ? value.toFixed(0) : value.toPrecision(3));

const times = (speed) => (speed == null ? "-" : `${speed.toFixed(2)}x`);

/** Appends an element for each item to `parent`, a batch at a time. Returns the button that adds the next. */
function appendInBatches(parent, items, batch, make) {
  const button = html("button", {});
  let shown = 0;
  button.onclick = () => {
    fill(parent, {}, items.slice(shown, (shown += batch)).map(make));
    button.textContent = `Show more (${items.length - shown} left)`;
    button.hidden = shown >= items.length;
  };
  button.onclick();
  return button;
}
