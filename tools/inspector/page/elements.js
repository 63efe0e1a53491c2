// Building the page. Strings only ever become text nodes and attribute values, so no name is read as markup.

const state = JSON.parse(document.getElementById("state").textContent);
const byId = (id) => document.getElementById(id);

/** `element("div.card.dirty", {onclick}, "text", child)`. Children that are false or null are left out. */
function element(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const svg = tag === "svg" || tag === "path";
  const made = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  made.classList.add(...classes);
  if (parts[0]?.constructor === Object) {
    const { style, ...properties } = parts.shift();
    for (const [name, value] of Object.entries(style ?? {})) made.style.setProperty(name, value);
    for (const [name, value] of Object.entries(properties)) {
      if (svg || name.includes("-")) made.setAttribute(name, value);
      else made[name] = value;
    }
  }
  return fill(made, ...parts);
}

function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

const placed = ({ x, y, width }) => ({ left: `${x}px`, top: `${y}px`, width: `${width}px` });
const cardHeight = (rows) => state.sizes.head + rows * state.sizes.row + (rows ? state.sizes.foot : 0);
const FOCUSABLE = { tabIndex: 0, role: "button" };
const cardHead = (title, caption, size) =>
  element("div.head", { title }, element("b", title), size && element("em", size), element("small", caption));
const section = (title, ...content) => content.flat().some(Boolean) && [element("h3", title), content];
const figure = (count) => count.toLocaleString("en-US");
const counted = (count, thing, things = `${thing}s`) => `${figure(count)} ${count === 1 ? thing : things}`;
const duration = (ms) => (ms < 1 ? `${Math.round(1000 * ms)} µs` : `${ms < 100 ? ms.toFixed(1) : figure(Math.round(ms))} ms`);

/** One line of a list: a coloured dot, a name, and a remark on the right. */
const entry = (tone, name, remark, onclick) =>
  element(`button.entry.${tone}`, { onclick, title: name }, element("span", name), element("small", remark));

let toastTimer;
function toast(message) {
  Object.assign(byId("toast"), { textContent: message, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), 6000);
}

const RETRY_MILLISECONDS = 1000;

/** Call `ask` for as long as the page is in view. One failure may be a hiccup, so it never gives up. */
async function keepAsking(ask, milliseconds) {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, byId("offline").hidden ? milliseconds : RETRY_MILLISECONDS));
    if (document.hidden) continue;
    try {
      await ask();
      byId("offline").hidden = true;
    } catch {
      byId("offline").hidden = false;
    }
  }
}

/** Ask the program that serves the page. */
async function call(name, request = {}) {
  const response = await fetch(name, { method: "POST", body: JSON.stringify(request) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
