// The card "Wake words", which trains a word from a typed phrase, tries a word, and chooses it for the satellite.

import { ask, request } from "./api.js";
import { $, attempt, drawList, el, sentence, setText } from "./dom.js";
import { connectRecorder } from "./recorder.js";

const LONGEST_TRY_MS = 5000;

let job = null;
let toSelect = null; // a word that has just been trained, until the wake service lists it

export function showServices(services) {
  const [wake, satellite] = ["wake", "satellite"].map((role) => services.find((service) => service.role === role));
  drawList($("word"), wake.models, (name) => el("option", { value: name }, name));
  if (wake.models.includes(toSelect)) [$("word").value, toSelect] = [toSelect, null];
  $("choose-word").hidden = !wake.models.length;
  $("use-word").hidden = satellite.state === "absent";
}

export function showJob(now) {
  const before = job;
  job = now;
  const running = now?.state === "running";
  $("train").disabled = running;
  $("training").hidden = !running;
  if (running) {
    $("training-bar").value = now.share;
    setText($("training-stage"), `${now.phrase}: ${now.stage.toLowerCase()}`);
  }
  drawList($("training-warnings"), now?.warnings ?? [], (text) => el("li.note", text));
  setText($("trained"), now?.state === "done" ? `${now.phrase} is ready. ${now.outcome}` : "");
  if (now?.state === "failed") setText($("train-error"), sentence(now.outcome));
  if (now?.state === "done" && before?.state !== "done") toSelect = now.name;
  $("sample-row").hidden = !now?.sample;
  if (now?.sample && !(before?.sample && before.phrase === now.phrase)) attempt("train-error", loadSample);
}

async function loadSample() {
  const before = $("sample").src;
  $("sample").src = URL.createObjectURL(await (await request("page/training/sample")).blob());
  URL.revokeObjectURL(before);
}

async function train() {
  const form = new FormData($("train-form"));
  const { taken } = await ask("page/training", form);
  if (!taken || !confirm(`There is a wake word ${taken} already. Replace it?`)) return;
  form.set("replace", true);
  await ask("page/training", form);
}

async function tryWord(recording) {
  const form = new FormData();
  form.append("word", $("word").value);
  form.append("file", recording, "the recording");
  const { heard } = await ask("page/try-word", form);
  setText($("word-result"), heard ? `It heard ${form.get("word")}.` : `It did not hear ${form.get("word")}.`);
}

async function useWord() {
  const { wake_words: words } = await ask("page/satellite", { command: "wake-words", words: [$("word").value] });
  setText($("word-result"), `The satellite now listens for ${words.join(" and ")}.`);
}

connectRecorder($("try-word"), { stopLabel: "Done", longestMs: LONGEST_TRY_MS, errorId: "word-error", use: tryWord });
$("use-word").addEventListener("click", () => attempt("word-error", useWord));
$("cancel-training").addEventListener("click", () => attempt("train-error", () => ask("page/training/cancel", {})));
$("train-form").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt("train-error", train);
});
