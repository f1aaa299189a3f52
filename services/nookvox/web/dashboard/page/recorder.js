// A button that records from the browser's microphone.

import { attempt } from "./dom.js";

const MICROPHONE_TROUBLE = {
  NotAllowedError: "The browser may not use the microphone. Allow it in the site's settings.",
  NotFoundError: "The browser finds no microphone.",
};

export const canRecord = Boolean(navigator.mediaDevices);

/** The first click records, and the second or the time limit hands the recording to `use`. Failures go to `errorId`. */
export function connectRecorder(button, { stopLabel, longestMs, errorId, use }) {
  const label = button.textContent;
  let recorder = null;
  let opening = false;

  async function record() {
    // Record without the browser's clean-up, as the satellite does: Whisper seldom gains from it.
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    opening = true;
    const stream = await navigator.mediaDevices.getUserMedia({ audio }).finally(() => (opening = false)).catch((error) => {
      throw new Error(MICROPHONE_TROUBLE[error.name] ?? `The browser cannot open the microphone: ${error.message}`);
    });
    const timer = setTimeout(() => recorder?.stop(), longestMs);
    try {
      recorder = new MediaRecorder(stream);
      recorder.start();
      button.textContent = stopLabel;
      button.classList.add("recording");
      return await new Promise((resolve) => (recorder.ondataavailable = (event) => resolve(event.data)));
    } finally {
      clearTimeout(timer);
      for (const track of stream.getTracks()) track.stop();
      recorder = null;
      button.textContent = label;
      button.classList.remove("recording");
    }
  }

  button.hidden = !canRecord;
  button.addEventListener("click", () => (recorder ? recorder.stop() : opening || attempt(errorId, async () => use(await record()))));
}
