// Shows the long names of voices and models on a narrow page.

import { el } from "./dom.js";

/** The text as nodes that may wrap after each _ and /, and so need not break inside a word. */
export const wrappable = (text) => text.split(/(?<=[_/])/).flatMap((part) => [part, el("wbr")]);
