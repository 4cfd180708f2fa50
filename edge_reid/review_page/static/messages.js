// The line at the foot of the page. A message stays there until the next one.

import { sentence } from "./words.js";

const line = document.querySelector("#message");

export function say(text) {
  line.className = "";
  line.textContent = text;
}

export function complain(error) {
  line.className = "error";
  line.textContent = sentence(error.message);
}
