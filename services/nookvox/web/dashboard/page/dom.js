// Helpers that build and update elements. Whatever comes from the server enters the page as text, never as markup.

export const $ = (id) => document.getElementById(id);

/** Create an element, as in el("p.faint", {title: "Why"}, "text"). Children that are false or null are left out. */
export function el(name, ...parts) {
  const [tag, ...classes] = name.split(".");
  const isSvg = ["svg", "path"].includes(tag);
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const part of parts.flat().filter(Boolean)) {
    if (part.constructor !== Object) node.append(part);
    else {
      for (const [key, value] of Object.entries(part)) {
        if (typeof value === "function") node.addEventListener(key, value);
        else node.setAttribute(key, value);
      }
    }
  }
  return node;
}

/** Set a node's text only if it differs, because screen readers announce a live region each time that it is written. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const drawn = new WeakMap();

/** Fill a list with the items. Only those that changed are drawn again, so that focus and selected text survive. */
export function drawList(list, items, draw) {
  const before = drawn.get(list) ?? new Map();
  const now = new Map(items.map((item) => [JSON.stringify(item), item]));
  for (const [key, item] of now) now.set(key, before.get(key) ?? draw(item));
  for (const [key, node] of before) if (!now.has(key)) node.remove();
  [...now.values()].forEach((node, at) => list.children[at] === node || list.insertBefore(node, list.children[at] ?? null));
  drawn.set(list, now);
}

const ECHO_MS = 1000;

/**
 * Send a slider's changes to the server, and return the function that sets it from the server's state.
 * That function ignores values that were just sent, whose late echo would pull the slider back.
 */
export function connectSlider(slider, send) {
  const sent = [];
  let latest = null; // from the server, since the last change here

  function settle() {
    // What was taken for an echo may have been a change in another tab.
    if (sent.shift() !== slider.valueAsNumber || sent.length || latest === null) return;
    slider.value = latest;
    slider.dispatchEvent(new Event("input"));
  }

  slider.addEventListener("change", async () => {
    sent.push(slider.valueAsNumber);
    latest = null;
    await send(slider.valueAsNumber);
    setTimeout(settle, ECHO_MS);
  });
  return (value, force) => {
    latest = value;
    if (force || !sent.includes(value)) slider.value = value;
  };
}

/** Run the work, and put its failure into the element with this id. */
export async function attempt(id, work) {
  $(id).textContent = "";
  try {
    await work();
  } catch (error) {
    $(id).textContent = sentence(error.message);
    $(id).toggleAttribute("data-outage", Boolean(error.isOutage));
  }
}

/** Remove the failures that came from something being down, now that something has come back. */
export function clearOutages() {
  for (const node of document.querySelectorAll("[data-outage]")) {
    node.textContent = "";
    node.removeAttribute("data-outage");
  }
}

/** Give a message from the server a capital and a full stop. */
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]*\s)/, (first) => first.toUpperCase()).replace(/[^.!?…]$/, "$&.");
export const seconds = (value) => (value < 0.9995 ? `${Math.round(value * 1000)} ms` : `${value.toFixed(1)} s`);
export const megabytes = (bytes) => (bytes < 1e9 ? `${Math.round(bytes / 1e6)}\u00a0MB` : `${(bytes / 1e9).toFixed(1)}\u00a0GB`);
