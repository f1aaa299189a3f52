// The cards that show each service's health and plan, and the Wyoming services on the network.

import { ask } from "./api.js";
import { $, drawList, el, sentence } from "./dom.js";
import { wrappable } from "./names.js";

const TITLES = { satellite: "Satellite", wake: "Wake word", asr: "Speech to text", tts: "Text to speech" };
const STATES = { ok: ["good", "Ready"], starting: ["warn", "Starting"], failing: ["bad", "Failing"], absent: ["", "Not running here"] };

function drawService({ role, state, where, health: { plan, notes, detail, restarts } }) {
  const [tone, word] = STATES[state];
  const works = state === "ok";
  return el(
    "li",
    { "data-role": role },
    el("div.head", el("strong", TITLES[role]), el("span.state", { "data-tone": tone }, word)),
    plan && el("p.facts", el("span", wrappable(plan.model)), el("span.tag", plan.device), plan.compute_type && el("span.tag", plan.compute_type)),
    state === "starting" && el("p.faint", plan ? "Loading its model. The first start also downloads it." : "Waiting for the services."),
    (state === "failing" || (works ? !plan : state === "absent" && !where)) && el("p.faint", sentence(detail)),
    works && plan?.reason && el("p.faint", sentence(plan.reason)),
    notes.map((note) => el("p.caution", wrappable(sentence(note)))),
    restarts > 0 && el("p.caution", `Its engine has been restarted ${restarts === 1 ? "once" : `${restarts} times`}.`),
    where && el("p.faint", `${state === "absent" ? "Nothing answers at" : "At"} ${where.replace("tcp://", "")}.`),
  );
}

let hasSearched = false;

export function showServices(services) {
  // The first search waits for our own services, which are advertised only once they have started.
  if (!hasSearched && services.every(({ state }) => state !== "starting")) searchNetwork();
  // A satellite that is running has a card of its own, and needs no wake service beside it.
  const hasCard = services.some(({ role, state, health }) => role === "satellite" && (state === "ok" || health.problems.length));
  const listed = services.filter(({ role, state }) => !hasCard || !(role === "satellite" || (role === "wake" && state === "absent")));
  const steady = listed.map(({ role, state, where, health }) => ({ role, state, where, health: { ...health, queue: 0 } }));
  drawList($("services"), steady.sort((a, b) => (a.state === "absent") - (b.state === "absent")), drawService);
}

function drawFound({ name, uri, kinds, problem }) {
  const offers = kinds.includes("satellite") ? TITLES.satellite : kinds.map((kind) => TITLES[kind] ?? kind).join(", ");
  return el(
    "li",
    el("div.head", el("span", offers || "Unknown"), el("span.faint", uri.replace("tcp://", ""))),
    el("p.faint", name),
    problem && el("p.caution", sentence(problem)),
  );
}

async function searchNetwork() {
  hasSearched = true;
  $("network-note").textContent = "Searching…";
  try {
    const { zeroconf, found } = await ask("page/network", {});
    const nothing = "No Wyoming service answers. Zeroconf does not cross subnets, or Docker's default network.";
    $("network-note").textContent = !zeroconf ? "Zeroconf is off in the settings." : found.length ? "" : nothing;
    $("search-network").hidden = !zeroconf;
    drawList($("network"), found.sort((a, b) => a.uri.localeCompare(b.uri)), drawFound);
  } catch (error) {
    $("network-note").textContent = sentence(error.message);
  }
}

$("search-network").addEventListener("click", searchNetwork);
