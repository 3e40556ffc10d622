// What the page says of the model.

import { $, listItems, terms } from "./dom.js";

export function showAbout({ crops: rows, classes, credits, onDevice }) {
  const crops = rows.filter(Boolean), known = classes.filter((one) => one.known);
  const conditions = (crop) => known.filter((one) => one.crop === crop).map((one) => one.condition).join(", ");
  $("known").textContent = crops.length
    ? `It knows ${crops.length === 1 ? "one crop" : `${crops.length} crops`}: ${crops.join(", ")}. Any other plant may get a wrong answer.`
    : `It knows only: ${conditions(null)}.`;
  $("privacy").textContent = onDevice
    ? "No photo leaves this device, unless you share it."
    : "A small copy of each photo goes to the server, which does not keep it. Answers are saved on this device.";
  $("conditions").replaceChildren(...terms(rows.map((crop) => [crop ?? "Any crop", conditions(crop)]).filter(([, text]) => text)));
  $("credits").replaceChildren(...listItems(credits));
  $("name-it").hidden = !crops.length;
  $("about").hidden = false;
  for (const select of [$("crop"), $("own-crop")]) {
    select.replaceChildren(...rows.map((crop) => new Option(crop ?? "Not named", crop ?? "")));
    select.disabled = false;
    select.closest("label").hidden = !crops.length;
  }
}

export function showInstalled(installed) {
  $("offline").textContent = installed
    ? "Ready to work with no network. Add this page to your home screen from the browser's menu."
    : "This page needs a network each time it opens: it is not served over HTTPS, or the browser would not keep it.";
}
