// The card "Try it", which transcribes a recording or an upload, and speaks a typed text.

import { request } from "./api.js";
import { $, attempt, drawList, el, megabytes, seconds, setText } from "./dom.js";
import { wrappable } from "./names.js";
import { canRecord, connectRecorder } from "./recorder.js";

const LONGEST_RECORDING_MS = 60000;
const FORM_BYTES = 1000; // what an upload has beside its file

let uploadLimit = Infinity;
let uploading = null; // the AbortController of the newest upload
let voices = { offered: [], installed: null };

export const setUploadLimit = (bytes) => (uploadLimit = bytes);

export function showServices(services) {
  const [asr, tts] = ["asr", "tts"].map((role) => services.find((service) => service.role === role));
  $("try-asr").hidden = asr.state === "absent";
  $("try-tts").hidden = tts.state === "absent";
  $("try").hidden = $("try-asr").hidden && $("try-tts").hidden;
  showVoices({ offered: tts.models, isHere: tts.is_on_this_host });
}

/** Fill the list of voices. The service offers its whole catalogue; if it is on this host, list only what is downloaded. */
export function showVoices(change) {
  const [defaultBefore] = voices.offered;
  const { offered, installed, isHere } = (voices = { ...voices, ...change });
  const names = offered.filter((name, at) => !at || !isHere || installed?.includes(name));
  drawList($("voice"), names, (name) => el("option", { value: name }, name));
  if (offered.length && offered[0] !== defaultBefore) $("voice").value = offered[0];
  showVoiceName();
}

/** A select has one line, and cuts a long name. So it is invisible, and lies over a text that can wrap. */
function showVoiceName() {
  if ($("voice-name").textContent !== $("voice").value) $("voice-name").replaceChildren(...wrappable($("voice").value));
}

function checkSize({ size }, name) {
  if (size + FORM_BYTES <= uploadLimit) return;
  const limit = `the limit of ${megabytes(uploadLimit)} for an upload`;
  const tenths = Math.round(size / 1e5);
  // A size that rounds to the limit would read as if the file fitted.
  const fact = tenths * 1e5 > uploadLimit ? `has ${tenths / 10}\u00a0MB, which is over` : "is just over";
  throw new Error(`“${name}” ${fact} ${limit}. Save it as MP3 or Ogg, or cut it into parts.`);
}

/** Transcribe a recording. One that is still under way is given up, so that its result cannot replace this one. */
async function transcribe(recording, name) {
  uploading?.abort();
  const { signal } = (uploading = new AbortController());
  $("transcript").replaceChildren();
  setText($("asr-error"), "");
  checkSize(recording, name);
  const form = new FormData();
  form.append("file", recording, name);
  const began = performance.now();
  $("transcript").append(el("p.faint", "Transcribing ", el("bdi", wrappable(name)), "…"));
  let heard;
  try {
    heard = await (await request("page/transcribe", form, signal)).json();
  } catch (error) {
    if (signal.aborted) return;
    $("transcript").replaceChildren();
    throw error;
  }
  if (signal.aborted) return;
  const took = `${seconds(heard.duration_s)} of sound in ${seconds((performance.now() - began) / 1000)}`;
  const about = [took, heard.text && heard.language].filter(Boolean).join(" · ");
  $("transcript").replaceChildren(
    el(
      "div.result",
      heard.text ? el("p.heard", { dir: "auto" }, heard.text) : el("p.heard.faint", "No words were heard."),
      el("p.faint", recording instanceof File && [el("bdi", wrappable(name)), " · "], about),
    ),
  );
}

async function speak() {
  const player = $("player");
  $("speak").setAttribute("aria-busy", true);
  try {
    const sound = await (await request("tts", { input: $("text").value, voice: $("voice").value })).blob();
    const before = player.src;
    player.src = URL.createObjectURL(sound);
    URL.revokeObjectURL(before);
    player.hidden = false;
    // A phone may refuse to start by itself; the player's own button then does.
    player.play().catch(() => player.focus());
  } finally {
    $("speak").removeAttribute("aria-busy");
  }
}

$("no-microphone").hidden = canRecord;
connectRecorder($("record"), {
  stopLabel: "Stop and transcribe",
  longestMs: LONGEST_RECORDING_MS,
  errorId: "asr-error",
  use: (recording) => transcribe(recording, "the recording"),
});
$("voice").addEventListener("change", showVoiceName);
$("choose-file").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", () => {
  const [file] = $("file").files;
  $("file").value = "";
  if (file) attempt("asr-error", () => transcribe(file, file.name));
});
$("try-tts").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!$("speak").hasAttribute("aria-busy")) attempt("tts-error", speak);
});
