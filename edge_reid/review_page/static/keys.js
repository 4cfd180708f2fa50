// The keyboard. A letter or a digit may be a command or the start of a name, so it waits to see whether more follow.

// The longest gap between two keys of a name that is being typed, and between the two presses of a stutter.
const TYPING_GAP_MS = 300;
const FIELDS = "input:not([type=checkbox]), select, textarea";
const WORD_CHARACTER = /^[\p{L}\p{N}]$/u;

let commands = {};
let onTyping = null;
let pending = null;

/**
 * Set the keys of the screen that is being shown.
 * `keys` maps names such as "x", "ArrowUp" or "Shift+ArrowUp" to functions. `typing` takes the start of a name.
 */
export function setKeys(keys, typing) {
  commands = keys;
  onTyping = typing;
  // A key that was pressed for the last screen must not act on this one.
  if (pending) pending.command = null;
}

/** Start listening. No letter or digit is a command if it is pressed while `isBusy()`. */
export function listenToKeys(isBusy) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey && !event.getModifierState("AltGraph")) return;
    if (event.metaKey || document.querySelector("dialog[open]")) return;
    if (event.target.matches(FIELDS)) {
      if (event.key === "Escape") document.querySelector("main").focus();
    } else if (WORD_CHARACTER.test(event.key)) {
      if (!event.altKey) wordKey(event, isBusy());
    } else {
      otherKey(event);
    }
  });
}

function wordKey(event, busy) {
  event.preventDefault();
  if (event.repeat) return;
  const key = event.key.toLowerCase();
  const isCapital = event.shiftKey && key !== event.key;
  if (pending) {
    const isStutter = pending.text.toLowerCase().startsWith(key);
    pending.text += event.key;
    if (isStutter) waitForMore();
    else startTyping();
  } else if (key === "n" && !isCapital && commands.n) {
    commands.n(); // it only opens the name field, and what follows must go there
  } else {
    pending = { text: event.key, command: busy ? null : commands[key] };
    if (isCapital || (onTyping && !commands[key])) startTyping();
    else waitForMore();
  }
}

function otherKey(event) {
  const isPrintable = event.key.length === 1;
  if (pending && (isPrintable || event.key === "Enter" || event.key === "Backspace")) {
    event.preventDefault();
    if (isPrintable) pending.text += event.key;
    startTyping();
    return;
  }
  if (event.altKey && !isPrintable) return; // the browser's own back and forward
  const command = commands[event.shiftKey && !isPrintable ? `Shift+${event.key}` : event.key];
  if (command) {
    event.preventDefault();
    command();
  }
}

function waitForMore() {
  clearTimeout(pending.timer);
  pending.timer = setTimeout(() => {
    if (pending.isName && onTyping) return startTyping();
    const { command } = pending;
    pending = null;
    command?.();
  }, TYPING_GAP_MS);
}

function startTyping() {
  if (onTyping) {
    const { text, timer } = pending;
    clearTimeout(timer);
    pending = null;
    onTyping(text);
  } else {
    // No field is there for it, or not yet. None of the rest of the word may become a command.
    Object.assign(pending, { command: null, isName: true });
    waitForMore();
  }
}
