// The satellite's state, its microphone, and its controls.

import { request } from "./api.js";
import { $, attempt, connectSlider, sentence, setText } from "./dom.js";
import { STEP_MS, Trace, WordPlot } from "./plot.js";

const PHASES = {
  idle: "Standing by", listening: "Listening", transcribing: "Transcribing",
  thinking: "Thinking", speaking: "Speaking", ringing: "Timer ringing",
};
const LINKS = { esphome: "ESPHome", wyoming: "Wyoming" };
const FOUND_PARTS = ["speech to text", "text to speech"]; // over zeroconf
const ANSWER_MS = 10000;
const FLOOR_DB = -80;
const ZEROS_DB = -100;
const CLIPPING_DB = -0.5;
const METER_STEPS = 3;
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
// Each slider has the id of its command. `key` is its value in the state, and `field` in the command.
const sliders = [
  { id: "volume", key: "volume", field: "percent", text: (value) => `${value}%` },
  { id: "music-volume", key: "music_volume", field: "percent", text: (value) => (state?.music_muted ? "muted" : `${value}%`) },
  { id: "end-silence", key: "end_silence_seconds", field: "seconds", text: (value) => `${value} s` },
].map((each) => ({ ...each, set: connectSlider($(each.id), (value) => send({ command: each.id, [each.field]: value })) }));
const share = (db) => Math.min(1, Math.max(0, 1 - db / FLOOR_DB));

function putBack(error) {
  if (state) show({ ...state }, true);
  throw error;
}

export function showSatellite(now) {
  if (now) return show(now);
  state = null;
  levels = [];
  $("satellite").hidden = true;
}

function show(now, force = false) {
  const before = force ? null : state;
  state = now;
  $("satellite").hidden = false;
  $("satellite-name").textContent = now.name;
  const timers = now.timer_details.filter((timer) => !timer.paused).map(({ name, seconds_left: left }) =>
    `Timer ${name ? `${name} ` : ""}${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`);
  const link = `Home Assistant is ${now.link ? `connected over ${LINKS[now.link]}` : "not connected"}`;
  $("satellite-link").textContent = [link, ...timers].join(" · ");
  const idle = now.phase === "idle";
  $("phase").textContent = idle && now.muted ? "Muted" : idle && now.problem ? "Cannot hear" : PHASES[now.phase];
  $("phase").dataset.tone = !idle ? "busy" : now.muted ? "warn" : now.problem ? "bad" : "";
  $("trigger").disabled = now.muted;
  $("mute").checked = now.muted;
  $("wake-sound").checked = now.wake_sound;
  $("music").hidden = now.music === "idle";
  setText($("music"), now.music === "paused" ? "Resume music" : "Pause music");
  $("forget-key").hidden = !now.has_key || now.link === "esphome";
  $("forget-services").hidden = !now.problems.some(({ part, is_warning }) => FOUND_PARTS.includes(part) && !is_warning);
  setText($("last-failure"), now.last_failure ? `The last turn failed: ${sentence(now.last_failure)}` : "");
  for (const { key, set } of sliders) if (now[key] !== before?.[key]) set(now[key], force);
  showSliders();
  showWords(now.words, force);
  if (now.muted || now.problem) levels = [];
}

function showSliders() {
  for (const { id, text } of sliders) {
    const { value, min, max } = $(id);
    $(`${id}-text`).textContent = text(value);
    $(id).style.setProperty("--share", (value - min) / (max - min));
  }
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

export function showLevel({ db }) {
  room.add([LOUDNESS_HEIGHT * share(db) ** 2]);
  levels = [...levels, db].slice(-METER_STEPS);
  levelAt = performance.now();
}

export function showScores({ words }) {
  for (const [name, scores] of Object.entries(words)) plots.get(name)?.scores.add(scores);
}

function draw() {
  if (!state || document.hidden) return;
  const now = performance.now();
  const db = now - levelAt < 1000 && levels.length ? Math.max(...levels) : null;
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
$("wake-sound").addEventListener("change", () => send({ command: "wake-sound", on: $("wake-sound").checked }));
$("music").addEventListener("click", () => send({ command: "music", action: state.music === "paused" ? "resume" : "pause" }));
$("forget-key").addEventListener("click", () => {
  if (confirm("Forget the encryption key? Home Assistant will ask you to confirm a new one.")) send({ command: "forget-key" });
});
$("forget-services").addEventListener("click", () => send({ command: "forget-services" }));
for (const { id } of sliders) $(id).addEventListener("input", showSliders);
