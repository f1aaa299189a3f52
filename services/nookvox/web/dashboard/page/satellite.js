// The satellite's state, its microphone, and its controls.

import { request } from "./api.js";
import { $, attempt, connectSlider, setText } from "./dom.js";
import { STEP_MS, Trace, WordPlot } from "./plot.js";
import { showMicrophoneProblem, showMuted } from "./verdict.js";

const PHASES = {
  idle: "Standing by", listening: "Listening", transcribing: "Transcribing",
  thinking: "Thinking", speaking: "Speaking", ringing: "Timer ringing",
};
const ANSWER_MS = 10000;
const FLOOR_DB = -80;
const ZEROS_DB = -100;
const CLIPPING_DB = -0.5;
const JUDGED_STEPS = 40;
const LOUDNESS_HEIGHT = 0.4; // of the plot, so that it is not taken for a score that crosses the threshold

const room = new Trace();
const plots = new Map();
let levels = [];
let levelAt = 0;
let state = null;
let sending = Promise.resolve();

const command = (body) => request("page/satellite", body, AbortSignal.timeout(ANSWER_MS)).then((answer) => answer.json());
// One at a time, so that the last step of a slider is also the last to arrive.
const send = (body) => (sending = sending.then(() => attempt("satellite-error", () => command(body).catch(putBack))));
const setVolume = connectSlider($("volume"), (percent) => send({ command: "volume", percent }));
const share = (db) => Math.min(1, Math.max(0, 1 - db / FLOOR_DB));

function putBack(error) {
  if (state) show({ ...state }, true);
  throw error;
}

export function show(now, force = false) {
  const before = force ? null : state;
  state = now;
  $("satellite").hidden = false;
  $("satellite-name").textContent = now.name;
  const timers = now.timers.map((left) => `Timer ${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`);
  $("satellite-link").textContent = [`Home Assistant is ${now.home_assistant ? "" : "not "}connected`, ...timers].join(" · ");
  const idle = now.phase === "idle";
  $("phase").textContent = idle && now.muted ? "Muted" : idle && now.problem ? "Cannot hear" : PHASES[now.phase];
  $("phase").dataset.tone = !idle ? "busy" : now.muted ? "warn" : now.problem ? "bad" : "";
  $("trigger").disabled = now.muted;
  $("mute").checked = now.muted;
  showMuted(now.muted);
  if (now.volume !== before?.volume) setVolume(now.volume, force);
  showVolume();
  showWords(now.words, force);
  if (now.muted || now.problem) forgetLevels();
}

export function hide() {
  state = null;
  $("satellite").hidden = true;
  showMuted(false);
  forgetLevels();
}

function showVolume() {
  $("volume-text").textContent = `${$("volume").value}%`;
  $("volume").style.setProperty("--share", $("volume").value / 100);
}

function showWords(words, force) {
  if (words.map((word) => word.name).join() !== [...plots.keys()].join()) {
    plots.clear();
    const choose = (word, threshold) => send({ command: "threshold", word, threshold });
    for (const word of words) plots.set(word.name, new WordPlot(word, choose));
    $("words").replaceChildren(...[...plots.values()].map((plot) => plot.node));
  }
  for (const word of words) plots.get(word.name).show(word, force);
  $("no-scores").hidden = words.length > 0 || state.muted;
}

function forgetLevels() {
  levels = [];
  showMicrophoneProblem(null);
}

export function showLevel({ db }) {
  room.add([LOUDNESS_HEIGHT * share(db) ** 2]);
  levels = [...levels, db].slice(-JUDGED_STEPS);
  levelAt = performance.now();
  const zeros = levels.filter((level) => level <= ZEROS_DB).length === JUDGED_STEPS;
  const clips = levels.filter((level) => level > CLIPPING_DB).length > JUDGED_STEPS / 4;
  showMicrophoneProblem(
    zeros ? "It sends only zeros. Check that it is not muted, unless it is of a kind that silences a quiet room."
    : clips ? "It is so loud that it distorts. Lower its gain." : null,
  );
}

export function showScores({ words }) {
  for (const [name, scores] of Object.entries(words)) plots.get(name)?.scores.add(scores);
}

function draw() {
  if (!state || document.hidden) return;
  const now = performance.now();
  const db = now - levelAt < 1000 && levels.length ? Math.max(...levels.slice(-3)) : null;
  $("level").style.setProperty("--share", db === null ? 0 : share(db));
  $("level").setAttribute("aria-valuenow", Math.max(FLOOR_DB, db ?? FLOOR_DB));
  $("level").dataset.tone = db !== null && db > CLIPPING_DB ? "bad" : "";
  const figure = db === null ? "none" : db <= ZEROS_DB ? "silent" : `${Math.round(db)} dB`.replace("-", "−");
  setText($("level-text"), state.muted ? "muted" : figure);
  for (const plot of plots.values()) plot.draw(now, room);
}

setInterval(draw, STEP_MS);
$("trigger").addEventListener("click", () => send({ command: "trigger" }));
$("stop").addEventListener("click", () => send({ command: "stop" }));
$("mute").addEventListener("change", () => send({ command: $("mute").checked ? "mute" : "unmute" }));
$("volume").addEventListener("input", showVolume);
