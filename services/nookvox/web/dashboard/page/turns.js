// Recent turns: what was heard, any repair, the reply, and where the time went.

import { ask } from "./api.js";
import { $, attempt, drawList, el, seconds, sentence } from "./dom.js";

const STAGES = { listen: "Listen", asr: "Transcribe", handle: "Answer", tts: "Synthesize", play: "Play" };
const AT_FIRST = 4;

let latest = null;
let showsAll = false;
let runningSince = 0; // of the satellite. A turn from before then will never end.

const withEnd = (turn) =>
  turn.ended || turn.began_at > runningSince ? turn : { ...turn, ended: true, error: "The satellite stopped during this turn." };

const drawRepair = (unrepaired) => unrepaired && el("p.repair", "Repaired from ", el("q", unrepaired));

function drawTimes(times) {
  const stages = Object.keys(STAGES).filter((stage) => stage in times);
  const total = stages.reduce((sum, stage) => sum + times[stage], 0);
  const parts = stages.map((stage) => el(`i.${stage}`));
  parts.forEach((part, at) => (part.style.flexGrow = (100 * times[stages[at]]) / total));
  const keys = stages.map((stage) => el(`span.key.${stage}`, `${STAGES[stage]} `, el("b", seconds(times[stage]))));
  return [el("div.bar", { "aria-hidden": true }, parts), el("p.keys", keys)];
}

function drawTurn({ id, began_at, source, heard, unrepaired, reply, error, stages_s, ended, stopped }) {
  const began = new Date(1000 * began_at);
  const today = began.toDateString() === new Date().toDateString();
  const when = began.toLocaleString([], { timeStyle: "medium", dateStyle: today ? undefined : "medium" });
  return el(
    "li.turn",
    { "data-turn": id, title: `Turn ${id}` },
    el("div.head.faint", el("span", source), el("time", when)),
    heard ? el("p.heard", { dir: "auto" }, heard) : !error && !stopped && el("p.heard.faint", ended ? "No words were heard." : "Listening…"),
    drawRepair(unrepaired),
    reply && el("p.reply", { dir: "auto" }, reply),
    stopped && el("p.stopped.faint", "Stopped."),
    error && el("p.error", sentence(error)),
    (ended || heard) && drawTimes(stages_s),
  );
}

export function showSatellite(state) {
  const before = runningSince;
  runningSince = state?.started_at ?? Infinity;
  if (latest && runningSince !== before) show(latest);
}

export function show(message) {
  const { allowed, on, turns } = (latest = message);
  $("keep-turns").checked = on;
  $("keep-turns").disabled = !allowed;
  $("no-turns").hidden = turns.length > 0;
  $("no-turns").textContent = on
    ? "Say the wake word and a command, and the turn appears here. Turns are kept in memory only."
    : `Turns are not kept${allowed ? "" : ", as recent_turns is off in the settings"}.`;
  drawList($("turns"), turns.slice(0, showsAll ? Infinity : AT_FIRST).map(withEnd), drawTurn);
  $("more-turns").hidden = turns.length <= AT_FIRST;
  $("more-turns").textContent = showsAll ? "Show fewer" : `Show all ${turns.length}`;
}

$("more-turns").addEventListener("click", () => ((showsAll = !showsAll), show(latest)));
$("keep-turns").addEventListener("change", async () => {
  await attempt("turns-error", () => ask("page/turns", { on: $("keep-turns").checked }));
  if ($("turns-error").textContent) show(latest);
});
