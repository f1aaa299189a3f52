// Signs in, keeps the live stream open while the page is in view, and hands each message to its part of the page.

import { ask, follow, setToken } from "./api.js";
import { $, attempt, clearOutages } from "./dom.js";
import * as models from "./models.js";
import * as satellite from "./satellite.js";
import * as services from "./services.js";
import * as tryIt from "./try.js";
import * as turns from "./turns.js";
import * as verdict from "./verdict.js";
import * as windows from "./windows.js";
import * as words from "./words.js";

const RETRY_MS = 1500;

const HANDLERS = {
  services: showServices,
  satellite: (state) => [satellite, verdict, turns].forEach((part) => part.showSatellite(state)),
  "no-satellite": () => [satellite, verdict, turns].forEach((part) => part.showSatellite(null)),
  level: satellite.showLevel,
  scores: satellite.showScores,
  turns: turns.show,
  downloads: (message) => models.showDownloads(message.downloads),
  training: (message) => words.showJob(message.job),
};

let working = []; // the roles

function showServices(message) {
  for (const part of [services, verdict, tryIt, models, words]) part.showServices(message.services, message.problems);
  document.querySelector("main").hidden = false;
  const before = working;
  working = message.services.filter(({ state, health }) => state === "ok" || health.problems.length).map(({ role }) => role);
  if (working.some((role) => !before.includes(role))) clearOutages();
}

const next = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));

async function signIn() {
  let hello = await ask("page/hello");
  while (!hello.admitted) {
    document.querySelector("main").hidden = true;
    $("sign-in").hidden = false;
    verdict.showLocked();
    $("token").select();
    await next($("sign-in"), "submit");
    await attempt("sign-in-error", async () => {
      setToken($("token").value.trim().replace(/[^ -~]/g, "?"));
      hello = await ask("page/hello");
      if (!hello.admitted) throw new Error("That is not the token.");
    });
  }
  $("sign-in").hidden = true;
  $("version").textContent = hello.version;
  tryIt.setUploadLimit(hello.max_upload_bytes);
}

let controller;
$("sign-in").addEventListener("submit", (event) => event.preventDefault());
// A hidden page closes its stream, so that the satellite stops producing levels and scores.
document.addEventListener("visibilitychange", () => document.hidden && controller?.abort());

for (;;) {
  while (document.hidden) await next(document, "visibilitychange");
  controller = new AbortController();
  let cause = "nookvox does not answer. Check that it is running.";
  try {
    await signIn();
    windows.opened(() => controller.abort());
    await follow((message) => HANDLERS[message.type]?.(message), controller);
  } catch (error) {
    cause = error.message;
  }
  controller.abort();
  windows.closed();
  working = [];
  if (windows.mustPause() && !document.hidden) {
    verdict.showPaused(`This page is open in ${windows.MAX_LIVE} other windows, which is all that a browser can serve. Click to use this one.`);
    await windows.untilWanted();
  } else if (!document.hidden) {
    verdict.showOffline(cause);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
