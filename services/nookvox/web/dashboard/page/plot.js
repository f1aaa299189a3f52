// The plot of a wake word's recent score, against its threshold, with the room's loudness behind it.

import { connectSlider, el, setText } from "./dom.js";

export const SPAN_MS = 20000;
export const STEP_MS = 80;
const GAP_MS = 700; // the detector rests during a command, and the line breaks there
const WIDTH = 1000;
const HEIGHT = 100;
const NEAR_MISS = 0.1;

const place = ({ at, value }, now) => [(WIDTH * (1 - (now - at) / SPAN_MS)).toFixed(1), (HEIGHT * (1 - value)).toFixed(1)];

/** A line of the plot: values between 0 and 1, one for each step. They arrive in bursts, and are spaced evenly here. */
export class Trace {
  points = [];

  add(values) {
    const now = performance.now();
    const due = (this.points.at(-1)?.at ?? -Infinity) + STEP_MS;
    const arrived = now - (values.length - 1) * STEP_MS;
    const first = Math.abs(arrived - due) < GAP_MS / 2 ? due + (arrived - due) / 10 : arrived;
    this.points.push(...values.map((value, step) => ({ at: first + step * STEP_MS, value })));
    this.points = this.points.filter((point) => now - point.at < SPAN_MS + GAP_MS);
  }

  peak(now, spanMs) {
    return Math.max(0, ...this.points.filter((point) => now - point.at < spanMs).map((point) => point.value));
  }

  /** The SVG path of a dot on the highest point of each stretch that reaches the threshold. */
  dots(now, threshold) {
    const tops = [];
    for (const point of this.points.filter(({ value }) => value >= threshold)) {
      if (!tops.length || point.at - tops.at(-1).at > GAP_MS) tops.push(point);
      else if (point.value > tops.at(-1).value) tops[tops.length - 1] = point;
    }
    return tops.map((point) => `M${place(point, now)}h0.01`).join("");
  }

  path(now, filled) {
    const runs = [];
    this.points.forEach((point, index) => {
      if (!index || Math.abs(point.at - this.points[index - 1].at) > GAP_MS) runs.push([]);
      runs.at(-1).push(place(point, now));
    });
    return runs.map((run) => `M${run.join("L")}${filled ? `V${HEIGHT}H${run[0][0]}Z` : ""}`).join("");
  }
}

/** One wake word's plot and threshold slider. It calls `choose(name, threshold)`, with null for a reset. */
export class WordPlot {
  scores = new Trace();

  constructor({ name, phrase }, choose) {
    this.paths = { room: el("path.room"), area: el("path.area"), line: el("path.line"), wakes: el("path.wakes") };
    this.bar = el("div.threshold");
    this.peak = el("span.faint");
    this.figure = el("span.figure");
    this.advice = el("p.caution");
    this.slider = el("input", {
      type: "range", min: 0.01, max: 1, step: 0.01, "aria-label": `Threshold for ${phrase}`,
      input: () => this.showThreshold(),
    });
    this.setSlider = connectSlider(this.slider, (value) => choose(name, value));
    this.reset = el("button.link", {
      click: () => {
        this.slider.focus();
        this.setSlider(this.usual, true);
        choose(name, null);
      },
    });
    const picture = el("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" }, Object.values(this.paths));
    const plot = el("div.plot", { role: "img", "aria-label": `Plot of the score for ${phrase}` }, el("div", picture, this.bar));
    const keys = [el("span.key.score", "Score"), el("span.key.limit", "Threshold"), el("span.key.room", "Loudness")];
    this.node = el(
      "div.word",
      el("div.head", el("h3", `“${phrase}”`), this.reset, this.peak),
      plot,
      this.advice,
      el("div.axis", el("span", `${SPAN_MS / 1000} s ago`), el("span.keys", keys), el("span", "now")),
      el("div.gauge", el("span", "Threshold"), this.slider, this.figure),
    );
  }

  show({ threshold, usual }, force) {
    if (force || threshold !== this.threshold) this.setSlider(threshold, force);
    Object.assign(this, { threshold, usual });
    this.reset.hidden = threshold === usual;
    this.reset.textContent = `Reset to ${usual.toFixed(2)}`;
    this.showThreshold();
  }

  showThreshold() {
    const value = this.slider.valueAsNumber;
    this.figure.textContent = value.toFixed(2);
    this.bar.style.bottom = `${100 * value}%`;
    this.slider.style.setProperty("--share", value);
  }

  draw(now, room) {
    this.paths.room.setAttribute("d", room.path(now, true));
    this.paths.area.setAttribute("d", this.scores.path(now, true));
    this.paths.line.setAttribute("d", this.scores.path(now, false));
    this.paths.wakes.setAttribute("d", this.scores.dots(now, this.threshold));
    const peak = this.scores.peak(now, SPAN_MS);
    setText(this.peak, this.scores.points.length ? `Peak ${peak.toFixed(2)}` : "");
    // A score that is still rising may yet reach the threshold.
    const missed = peak >= NEAR_MISS && peak < this.threshold && this.scores.peak(now, 500) < peak;
    setText(this.advice, missed ? `Missed you? Set the threshold below ${peak.toFixed(2)}.` : "");
  }
}
