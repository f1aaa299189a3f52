// Signs in, keeps the live stream open while the page is in view, and hands each message to its part of the page.

import { ask, follow, setToken } from "./api.js";
import { $, attempt } from "./dom.js";
import * as models from "./models.js";
import * as satellite from "./satellite.js";
import * as services from "./services.js";
import * as tryIt from "./try.js";
import * as turns from "./turns.js";
import * as verdict from "./verdict.js";
import * as words from "./words.js";

const RETRY_MS = 1500;

const HANDLERS = {
  services: (message) => [services, verdict, tryIt, models, words].forEach((part) => part.showServices(message.services)),
  satellite: satellite.show,
  "no-satellite": satellite.hide,
  level: satellite.showLevel,
  scores: satellite.showScores,
  turns: turns.show,
  downloads: (message) => models.showDownloads(message.downloads),
  training: (message) => words.showJob(message.job),
};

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

function handle(message) {
  HANDLERS[message.type]?.(message);
  if (message.type === "services") document.querySelector("main").hidden = false;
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
    await follow(handle, controller);
  } catch (error) {
    cause = error.message;
  }
  controller.abort();
  if (!document.hidden) {
    verdict.showOffline(cause);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
