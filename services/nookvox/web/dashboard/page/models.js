// The card that lists, downloads and removes voices and speech-to-text models.

import { ask } from "./api.js";
import { $, attempt, drawList, el, megabytes, sentence } from "./dom.js";
import { showVoices } from "./try.js";

const KINDS = {
  whisper: { role: "asr", title: "Whisper" },
  parakeet: { role: "asr", title: "Parakeet" },
  piper: { role: "tts", title: "Voice" },
};
const languageNames = new Intl.DisplayNames(["en"], { type: "language", languageDisplay: "standard" });

let rows = [];
let downloads = [];
let inUse = {}; // by kind, for the services on this host

function languageName(code) {
  try {
    return languageNames.of(code.replace("_", "-"));
  } catch {
    return code; // a user's own voice can give anything
  }
}

const facts = (row) =>
  [KINDS[row.kind].title, row.language && languageName(row.language), row.size_bytes && megabytes(row.size_bytes)]
    .filter(Boolean)
    .join(" · ");

const refresh = () =>
  ask("page/models").then((list) => {
    rows = list;
    showVoices({ installed: rows.filter((row) => row.state !== "available").map((row) => row.name) });
    draw();
  });

function button(label, action, { kind, name }) {
  const click = () => {
    if (action === "remove" && !confirm(`Remove ${name}?`)) return;
    $("models-title").focus(); // the button is about to go
    attempt("models-error", async () => {
      downloads = await ask("page/models", { action, kind, name });
      await refresh();
    });
  };
  return el("button.small", { click, "aria-label": `${label} ${name}` }, label);
}

function drawProgress({ name, download: { arrived_bytes: arrived, total_bytes: total } }) {
  const flowing = arrived > 0 && arrived < total;
  const text = flowing ? `${megabytes(arrived)} of ${megabytes(total)}` : arrived ? "Preparing…" : "Starting…";
  const bar = el("progress.grow", { "aria-label": `Download of ${name}` }, flowing && { max: total, value: arrived });
  return el("div.row", bar, el("span.faint", text));
}

function drawRow(row) {
  const problem = row.download?.error ?? row.problem;
  const busy = row.download && !row.download.error;
  const actions = [
    row.used && el("span.tag.good", "In use"),
    row.state === "own" && el("span.tag", "Your own"),
    row.in_catalogue && problem && button("Try again", "download", row),
    row.state === "available" && !problem && button("Download", "download", row),
    row.state === "installed" && !row.used && button("Remove", "remove", row),
  ];
  return el(
    "li",
    el("div.head", el("div", el("p", row.name), el("p.faint", facts(row))), !busy && el("div.row", actions)),
    busy && drawProgress(row),
    problem && !busy && el("p.error", sentence(problem)),
  );
}

function draw() {
  const ours = rows
    .filter((row) => row.kind in inUse)
    .map((row) => ({
      ...row,
      used: row.name.split("/").at(-1) === inUse[row.kind],
      download: downloads.find((each) => each.kind === row.kind && each.name === row.name),
    }));
  const isHere = (row) => row.state !== "available" || row.download;
  drawList($("models"), ours.filter(isHere).sort((a, b) => b.used - a.used), drawRow);
  if (!$("get-more").open) return;
  const wanted = $("filter").value.toLowerCase().split(/\s+/);
  const fits = (row) => wanted.every((word) => `${row.name} ${facts(row)}`.toLowerCase().includes(word));
  const found = ours.filter((row) => !isHere(row) && fits(row));
  drawList($("available"), found.length ? found : [null], (row) => (row ? drawRow(row) : el("li.faint", "Nothing fits.")));
}

let lastPlans = "";

export function showServices(services) {
  const here = (role) => services.find((each) => each.role === role && each.is_on_this_host && each.health.plan);
  const served = Object.entries(KINDS).filter(([, { role }]) => here(role));
  inUse = Object.fromEntries(served.map(([kind, { role }]) => [kind, here(role).in_use]));
  $("models-card").hidden = !served.length;
  // A service that has started, or changed its model, may have downloaded one.
  const plans = JSON.stringify([inUse, served.map(([, { role }]) => [here(role).state, here(role).models.length])]);
  if (plans !== lastPlans && served.length) attempt("models-error", refresh);
  lastPlans = plans;
}

export function showDownloads(list) {
  const ended = downloads.some((old) => !list.some((each) => each.name === old.name));
  // Until the new list is here, a finished download would look as if it had never begun.
  if (ended) attempt("models-error", refresh);
  downloads = list;
  if (!ended) draw();
}

$("filter").addEventListener("input", draw);
$("get-more").addEventListener("toggle", draw);
