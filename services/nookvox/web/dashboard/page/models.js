// The card that lists, downloads, chooses and removes voices and speech-to-text models.
//
// All that changes comes over the live stream, also after a click here, so that every tab shows the same.

import { ask } from "./api.js";
import { $, attempt, drawList, el, megabytes, sentence, setText } from "./dom.js";
import { folded, languageNames } from "./languages.js";
import { wrappable } from "./names.js";
import { showVoices } from "./try.js";

const KINDS = {
  whisper: { role: "asr", title: "Whisper" },
  parakeet: { role: "asr", title: "Parakeet" },
  piper: { role: "tts", title: "Voice" },
};
const ROLES = {
  asr: { title: "Speech to text", usual: "nookvox chooses the model that suits this host.", reset: "Choose automatically" },
  tts: {
    title: "Default voice", usual: "nookvox uses its standard voice.", reset: "Use the standard voice",
    note: "“Use” sets the voice for requests that name none. An assistant in Home Assistant names its own: change that under Settings, Voice assistants.",
  },
};

let published = null;
let isFetching = false;
let present = []; // the rows of what is downloaded, on its way or the user's own
let choices = {}; // by role
let services = {}; // by role: those of nookvox on this host

const keyOf = ({ kind, name }) => `${kind}/${name}`;
const size = (bytes) => (bytes < 5e5 ? "under 1\u00a0MB" : megabytes(bytes));
const facts = (row) =>
  [KINDS[row.kind].title, row.language && languageNames(row.language)[0], row.size_bytes && size(row.size_bytes)]
    .filter(Boolean)
    .join(" · ");

function button(label, subject, path, body) {
  const click = () => {
    if (body.action === "remove" && !confirm(`Remove ${body.name}?`)) return;
    // The button is about to go. Only a row that moves to the list above needs the page to follow.
    $("models-title").focus({ preventScroll: label !== "Download" });
    attempt("models-error", () => ask(path, body));
  };
  return el("button.small", { click }, subject && { "aria-label": `${label} ${subject}` }, label);
}

const modelButton = (label, action, { kind, name }) => button(label, name, "page/models", { action, kind, name });
const useButton = (label, role, name) => button(label, name, "page/choice", { action: "use", role, name });

/** A change of model that is under way or has failed. */
function drawRequest(role, { name, state, error }, inUse) {
  const withdraw = (label) => button(label, name ?? ROLES[role].title, "page/choice", { action: "withdraw", role });
  if (state !== "failed") return el("div.head", el("p.faint", "Loading it and running its self-test…"), withdraw("Cancel"));
  const cause = el("p.error", { role: "alert" }, wrappable(sentence(`It cannot be used, so ${inUse} stays: ${error}`)));
  return el("div.head", cause, withdraw("Dismiss"));
}

function drawChoice({ role, name, request, inUse, setBy }) {
  const { title, usual, reset, note } = ROLES[role];
  const overridden = `It is set by ${setBy}, which goes before a choice here. To choose here, remove that and restart nookvox.`;
  const isLoading = request && request.state !== "failed";
  const text = setBy ? el("p.caution", wrappable(overridden)) : el("p.faint", name ? wrappable(`You chose ${name}.`) : usual);
  return el(
    "li",
    { "data-choice": role },
    el("div.head", el("div", el("strong", title), text), name && !setBy && !isLoading && useButton(reset, role, null)),
    request && drawRequest(role, request, inUse),
    note && !setBy && el("p.faint", note),
  );
}

function drawActions(row) {
  const state = row.download?.state;
  if (state === "running") return [modelButton("Cancel", "discard", row)];
  if (state === "elsewhere" || (row.request && row.request.state !== "failed")) return [];
  const fetchLabel = state === "interrupted" ? "Resume" : state || row.problem ? "Try again" : row.state === "available" && "Download";
  return [
    row.isUsed && el("span.tag.good", "In use"),
    row.can_use && !row.isUsed && !row.isOverridden && useButton("Use", KINDS[row.kind].role, row.name),
    row.isPublished && row.state !== "own" && fetchLabel && modelButton(fetchLabel, "download", row),
    state && modelButton("Dismiss", "discard", row),
    row.state === "installed" && !row.isUsed && modelButton("Remove", "remove", row),
  ].filter(Boolean);
}

function drawRow(row) {
  const { state, error } = row.download ?? {};
  const isBusy = state === "running" || state === "elsewhere";
  const problem = !isBusy && (error ?? row.problem);
  const about = [facts(row), row.state === "own" && "Your own"].filter(Boolean).join(" · ");
  return el(
    "li",
    { "data-model": keyOf(row) },
    el("div.head", el("div", el("p", wrappable(row.name)), el("p.faint", about)), el("div.row", drawActions(row))),
    isBusy && el("progress", { "aria-label": `Download of ${row.name}` }),
    state && el("p.faint.arrived"),
    state === "running" && el("p.caution"),
    problem && el("p.error", wrappable(sentence(problem))),
    row.request && drawRequest(KINDS[row.kind].role, row.request, row.inUse),
  );
}

/** Update a row's figures in place. Drawing it anew would take its Cancel button from under the pointer. */
function showProgress(node, { size_bytes: about, download: { state, arrived_bytes: arrived, total_bytes: exact, warning } }) {
  const total = exact ?? about;
  const share = [size(arrived), total > arrived && `of ${size(total)}`].filter(Boolean).join(" ");
  const texts = {
    running: arrived >= total ? "Preparing it…" : arrived ? share : "Connecting…",
    elsewhere: `A service or a command is downloading it: ${share}.`,
    interrupted: `Its download was interrupted at ${share}.`,
    failed: arrived ? `Another try carries on from ${share}.` : "",
  };
  setText(node.querySelector(".arrived"), texts[state]);
  if (state === "running") setText(node.querySelector(".caution"), warning ?? "");
  const bar = node.querySelector("progress");
  if (bar && arrived && arrived < total) Object.assign(bar, { max: total, value: arrived });
  else bar?.removeAttribute("value");
}

/** Every row, from the catalogues, the data folder and the services. */
function allRows() {
  const rows = new Map(published.map((row) => [keyOf(row), { ...row, state: "available", isPublished: true }]));
  for (const row of present) rows.set(keyOf(row), { ...rows.get(keyOf(row)), ...row });
  // A service that runs apart may have folders of voices that the web role is not told of.
  for (const row of (services.tts?.models ?? []).map((name) => ({ kind: "piper", name, state: "own", can_use: true }))) {
    if (!rows.has(keyOf(row))) rows.set(keyOf(row), row);
  }
  const served = Object.keys(KINDS).filter((kind) => services[KINDS[kind].role]);
  return served.flatMap((kind) => [...rows.values()].filter((row) => row.kind === kind));
}

function withService(row) {
  const { role } = KINDS[row.kind];
  const { in_use: inUse, health } = services[role];
  const request = choices[role]?.request;
  return {
    ...row,
    isUsed: row.name.split("/").at(-1) === inUse,
    isOverridden: Boolean(health.plan.set_by),
    ...(request?.name === row.name && !health.plan.set_by && { request, inUse }),
  };
}

function draw() {
  if (!published) return;
  const rows = allRows();
  const isHere = (row) => row.state !== "available" || row.download;
  const here = rows.filter(isHere).map(withService);
  const steady = ({ download, ...row }) => ({ ...row, download: download && { state: download.state, error: download.error } });
  drawList($("models"), here.map(steady), drawRow);
  here.forEach((row, at) => row.download && showProgress($("models").children[at], row));
  const choiceOf = ([role, { in_use: inUse, health: { plan } }]) => {
    const { name, request } = choices[role] ?? {};
    const isInRow = here.some((row) => row.request && row.request === request);
    return { role, name, request: !isInRow && !plan.set_by && request, inUse, setBy: plan.set_by };
  };
  drawList($("choices"), Object.entries(services).map(choiceOf), drawChoice);
  showVoices({ installed: here.filter((row) => row.state !== "available").map((row) => row.name) });
  if (!$("get-more").open) return;
  const wanted = folded($("filter").value).split(/\s+/);
  const words = (row) => folded([row.name, facts(row), row.language && [row.language, ...languageNames(row.language)]].flat().join(" "));
  const found = rows.filter((row) => wanted.every((word) => words(row).includes(word)));
  const missing = found.filter((row) => !isHere(row));
  const nothing = found.length ? "What fits is in the list above." : "Nothing fits.";
  drawList($("available"), missing.length ? missing : [nothing], (row) => (row.name ? drawRow(row) : el("li.faint", row)));
}

async function fetchPublished() {
  isFetching = true;
  published = await ask("page/models").finally(() => (isFetching = false));
  draw();
}

export function showServices(list) {
  const ours = list.filter((each) => each.role in ROLES && each.is_on_this_host && each.health.plan);
  services = Object.fromEntries(ours.map((each) => [each.role, each]));
  $("models-card").hidden = !ours.length;
  if (ours.length && !published && !isFetching) attempt("models-error", fetchPublished);
  draw();
}

/** Show the data folder's models, their downloads, and what has been chosen. */
export function showDownloads(now) {
  ({ rows: present, choices } = now);
  draw();
}

$("filter").addEventListener("input", draw);
$("get-more").addEventListener("toggle", draw);
