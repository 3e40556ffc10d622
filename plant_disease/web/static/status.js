// Progress and errors. They lie in the footer, which is always in view.

import { $ } from "./dom.js";

export function showProgress(text, share) {
  $("working").hidden = !text;
  $("status").textContent = text;
  if (share === undefined) $("progress").removeAttribute("value");
  else $("progress").value = share;
}

export function showError(text, retry) {
  $("trouble").hidden = !text;
  $("error").textContent = text;
  Object.assign($("retry"), { hidden: !retry, onclick: retry });
  if (retry) $("retry").focus();
}

export const isBusy = () => $("next").disabled;

// Runs work(signal) with the controls disabled, until it ends or is cancelled.
export async function whileBusy(text, work) {
  const stop = new AbortController(), before = document.activeElement;
  const cancelled = new Promise((_, fail) => ($("cancel").onclick = () => (stop.abort(), fail(new Error("Cancelled.")))));
  const busy = (on) => {
    $("next").disabled = document.querySelector("main").inert = document.querySelector("header").inert = on;
    $("cancel").hidden = !on;
    showProgress(on ? text : "");
    (on ? $("cancel") : before).focus({ preventScroll: true });
  };
  showError("");
  busy(true);
  try {
    return await Promise.race([work(stop.signal), cancelled]);
  } finally {
    busy(false);
  }
}

$("dismiss").onclick = () => {
  showError("");
  $("camera").focus();
};
