// The status line at the top of the page, which says that all is well or lists what is wrong now.

import { $, drawList, el, sentence, setText } from "./dom.js";

let services = null;
let hostProblems = [];
let satellite = null;

const title = (part) => `${part[0].toUpperCase()}${part.slice(1)}:`;
const count = (list, noun) => `${list.length} ${noun}${list.length > 1 ? "s" : ""}`;

function drawProblem({ part, cause, is_warning: isWarning }) {
  const text = cause.startsWith(`${part}: `) ? cause.slice(part.length + 2) : cause;
  return el("li", { "data-tone": isWarning ? "warn" : "bad" }, el("strong", title(part)), " ", sentence(text));
}

function show(tone, text, problems = []) {
  $("verdict").dataset.tone = tone;
  setText($("verdict"), text);
  drawList($("problems"), problems, drawProblem);
}

function update() {
  if (!services) return;
  // The satellite knows best what is wrong with a part that it uses.
  const own = satellite?.problems ?? [];
  const others = hostProblems.filter(({ part }) => !own.some((each) => each.part === part && !each.is_warning));
  const all = [...own, ...others].sort((a, b) => a.is_warning - b.is_warning);
  const failures = all.filter((problem) => !problem.is_warning);
  const states = services.map((service) => service.state);
  if (failures.length) show("bad", count(failures, "problem"), all);
  else if (states.includes("starting")) show("warn", "Starting…", all);
  else if (satellite?.muted) show("warn", "Muted", all);
  else if (all.length) show("warn", count(all, "warning"), all);
  else if (states.includes("ok")) show("good", "All is well");
  else show("warn", "No role is running");
}

export function showServices(list, problems) {
  [services, hostProblems] = [list, problems];
  document.body.classList.remove("offline");
  update();
}

export function showSatellite(state) {
  satellite = state;
  update();
}

export function showLocked() {
  services = null;
  show("", "Locked");
}

export function showOffline(cause) {
  services = null;
  document.body.classList.add("offline");
  show("bad", "Reconnecting…", [{ part: "no connection", cause }]);
}

export function showPaused(cause) {
  services = null;
  document.body.classList.add("offline");
  show("warn", "Paused", [{ part: "paused", cause, is_warning: true }]);
}
