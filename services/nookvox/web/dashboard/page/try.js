// The card "Try it", which transcribes a recording or an upload, and speaks a typed text.

import { ask, request } from "./api.js";
import { $, attempt, drawList, el, megabytes, seconds } from "./dom.js";
import { canRecord, connectRecorder } from "./recorder.js";

const LONGEST_RECORDING_MS = 60000;

let uploadLimit = Infinity;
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
  const { offered, installed, isHere } = (voices = { ...voices, ...change });
  const names = offered.filter((name, at) => !at || !isHere || installed?.includes(name));
  drawList($("voice"), names, (name) => el("option", { value: name }, name));
}

async function transcribe(recording, name) {
  if (recording.size > uploadLimit - 1000) {
    throw new Error(`${name} has ${megabytes(recording.size)}, and the limit is ${megabytes(uploadLimit)}.`);
  }
  const form = new FormData();
  form.append("file", recording, name);
  const began = performance.now();
  $("transcript").replaceChildren(el("p.faint", "Transcribing…"));
  const heard = await ask("page/transcribe", form).finally(() => $("transcript").replaceChildren());
  const took = `${seconds(heard.duration_s)} of sound in ${seconds((performance.now() - began) / 1000)}`;
  $("transcript").append(
    el(
      "div.result",
      heard.text ? el("p.heard", { dir: "auto" }, heard.text) : el("p.heard.faint", "No words were heard."),
      el("p.faint", [took, heard.text && heard.language].filter(Boolean).join(" · ")),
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
