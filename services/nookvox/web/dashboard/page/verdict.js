// The status line at the top of the page, which says that all is well or lists the problems.

import { $, drawList, el, sentence, setText } from "./dom.js";
import { TITLES } from "./services.js";

let services = null;
let microphoneProblem = null;
let turnProblem = null;
let muted = false;

function show(tone, text, problems = []) {
  $("verdict").dataset.tone = tone;
  setText($("verdict"), text);
  drawList($("problems"), problems, ([title, cause]) => el("li", el("strong", title), " ", cause));
}

function update() {
  if (!services) return;
  const problems = services
    .filter((service) => service.state === "failing")
    .map(({ role, health }) => {
      const [, microphone, cause] = health.detail.match(/^(?:(microphone): |(?:asr|tts|wake): )?(.*)$/s);
      return [`${microphone ? "Microphone" : TITLES[role]}:`, sentence(cause)];
    });
  if (microphoneProblem) problems.unshift(["Microphone:", microphoneProblem]);
  if (turnProblem) problems.push(["The last turn failed:", sentence(turnProblem)]);
  const states = services.map((service) => service.state);
  if (problems.length) show("bad", `${problems.length} problem${problems.length > 1 ? "s" : ""}`, problems);
  else if (states.includes("starting")) show("warn", "Starting…");
  else if (muted) show("warn", "Muted");
  else if (states.includes("ok")) show("good", "All is well");
  else show("warn", "No role is running");
}

export function showServices(list) {
  services = list;
  document.body.classList.remove("offline");
  update();
}

export function showMicrophoneProblem(problem) {
  if (problem === microphoneProblem) return;
  microphoneProblem = problem;
  update();
}

export function showTurnProblem(problem) {
  turnProblem = problem;
  update();
}

export function showMuted(isMuted) {
  muted = isMuted;
  update();
}

export function showLocked() {
  services = null;
  show("", "Locked");
}

export function showOffline(cause) {
  services = null;
  document.body.classList.add("offline");
  show("bad", "Reconnecting…", [["No connection:", cause]]);
}
