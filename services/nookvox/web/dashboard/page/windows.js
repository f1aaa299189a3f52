// Limits how many windows of one browser have a live stream open.
//
// A browser opens at most six connections to one address. If streams held them all, no button would work.

export const MAX_LIVE = 4;

const channel = new BroadcastChannel("nookvox-streams");
const ownId = Math.random();
const newer = new Set(); // the windows that have opened their stream since this one did
let changed = () => {};

channel.addEventListener("message", ({ data: { id, isOpen } }) => {
  newer[isOpen ? "add" : "delete"](id);
  changed();
});
addEventListener("pagehide", closed);

export const mustPause = () => newer.size >= MAX_LIVE;

/** Note that this window opens its stream. `pause` is called if it has to make way for others. */
export function opened(pause) {
  newer.clear();
  changed = () => mustPause() && pause();
  channel.postMessage({ id: ownId, isOpen: true });
}

export function closed() {
  channel.postMessage({ id: ownId, isOpen: false });
}

/** Wait until the user clicks in this window, or presses a key. */
export const untilWanted = () =>
  new Promise((resolve) => ["click", "keydown"].forEach((name) => addEventListener(name, resolve, { once: true })));
