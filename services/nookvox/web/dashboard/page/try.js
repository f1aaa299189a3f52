// The card "Try it", which transcribes a recording or an upload, and speaks a typed text.

import { ask, request } from "./api.js";
import { $, attempt, drawList, el, megabytes, seconds } from "./dom.js";

const LONGEST_RECORDING_MS = 60000;
const MICROPHONE_TROUBLE = {
  NotAllowedError: "The browser may not use the microphone. Allow it in the site's settings.",
  NotFoundError: "The browser finds no microphone.",
};

let uploadLimit = Infinity;
let recorder = null;
let opening = false;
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

async function record() {
  // Record without the browser's clean-up, as the satellite does: Whisper seldom gains from it.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  opening = true;
  const stream = await navigator.mediaDevices.getUserMedia({ audio }).finally(() => (opening = false)).catch((error) => {
    throw new Error(MICROPHONE_TROUBLE[error.name] ?? `The browser cannot open the microphone: ${error.message}`);
  });
  const timer = setTimeout(() => recorder?.stop(), LONGEST_RECORDING_MS);
  let recording;
  try {
    recorder = new MediaRecorder(stream);
    recorder.start();
    $("record").textContent = "Stop and transcribe";
    $("record").classList.add("recording");
    recording = await new Promise((resolve) => (recorder.ondataavailable = (event) => resolve(event.data)));
  } finally {
    clearTimeout(timer);
    for (const track of stream.getTracks()) track.stop();
    recorder = null;
    $("record").textContent = "Record";
    $("record").classList.remove("recording");
  }
  await transcribe(recording, "the recording");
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

$("record").hidden = !($("no-microphone").hidden = Boolean(navigator.mediaDevices));
$("record").addEventListener("click", () => (recorder ? recorder.stop() : opening || attempt("asr-error", record)));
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
