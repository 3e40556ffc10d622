// The screen of saved answers, and all of them as photos with a list for `survey`.

import { $, fromTemplate } from "./dom.js";
import { whenAndWhere } from "./wording.js";
import { zip } from "./zip.js";

export function showSaved(plants) {
  for (const image of $("plants").querySelectorAll("img")) URL.revokeObjectURL(image.src);
  $("count").textContent = `${plants.length || "No"} ${plants.length === 1 ? "answer" : "answers"} on this device.`;
  $("for-all").hidden = !plants.length;
  $("plants").replaceChildren(...plants.reverse().map((plant) => {
    const item = fromTemplate("plant-template");
    item.querySelector("a").href = `#${plant.id}`;
    item.querySelector("img").src = URL.createObjectURL(plant.photos[0].file);
    item.querySelector("b").textContent = plant.view.headline;
    item.querySelector("small").textContent = whenAndWhere(plant);
    return item;
  }));
}

// ISO 8601 in the device's own time, so that its day is the day in the field.
export function localTime(date) {
  const minutes = -date.getTimezoneOffset(), iso = (time) => new Date(time).toISOString();
  return iso(+date + 60_000 * minutes).slice(0, 19) + (minutes < 0 ? "-" : "+") + iso(60_000 * Math.abs(minutes)).slice(11, 16);
}

// Quoted, with an apostrophe before what a spreadsheet would run as a formula.
const asText = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

export async function surveyZip(plants) {
  const rows = ["path,plot,date,latitude,longitude"], files = [], now = new Date();
  for (const { id, date, plot, latitude, longitude, photos } of plants) {
    photos.forEach(({ file }, i) => {
      const path = `${date.slice(0, 10)}-${id.toString(36)}-${i + 1}.${file.type === "image/png" ? "png" : "jpg"}`;
      files.push({ path, content: file, date: new Date(date) });
      rows.push([path, asText(plot), date, latitude, longitude].join());
    });
  }
  files.push({ path: "photos.csv", content: new Blob(rows.map((row) => `${row}\r\n`)), date: now });
  return new File([await zip(files)], `leaves-${localTime(now).slice(0, 10)}.zip`, { type: "application/zip" });
}
