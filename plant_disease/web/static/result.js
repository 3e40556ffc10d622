// The screen of one plant's answer.

import { $, element, fromTemplate, listItems, terms } from "./dom.js";
import { GRADIENT, coloured, fitted } from "./figure.js";
import { whenAndWhere } from "./wording.js";

export function paint(canvas, source, [width, height] = fitted(source, 720)) {
  Object.assign(canvas, { width, height });
  Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" }).drawImage(source, 0, 0, width, height);
}

function candidate({ name, percent, value, looks }) {
  const row = element("li");
  row.append(element("span", name), element("span", percent), element("progress", "", { value, ariaHidden: "true" }));
  if (looks) row.append(element("small", `Looks like: ${looks}`));
  return row;
}

export function showResult(plant, { reframe, remove }) {
  const { view, photos } = plant;
  $("verdict").className = view.verdict;
  $("headline").textContent = view.headline;
  $("why").textContent = view.why;
  $("in-force").textContent = view.inForce;
  $("advice").replaceChildren(...listItems(view.advice));
  $("top").replaceChildren(...view.top.map(candidate));
  $("note").replaceChildren(...terms(view.note));
  $("caveats").replaceChildren(...listItems(view.caveats));
  $("when").textContent = whenAndWhere(plant);
  $("own-plot").value = plant.plot;
  $("own-crop").value = plant.crop;
  $("photos").replaceChildren(...photos.map((photo, i) => {
    const item = fromTemplate("photo-template"), part = (selector) => item.querySelector(selector), heat = coloured(photo.heat);
    paint(part(".photo"), photo.shown);
    paint(part(".heat"), heat, [heat.width, heat.height]);
    part(".photo").ariaLabel = `${photo.name}, with the evidence highlighted`;
    part("figcaption").textContent = view.captions[i].join("\n");
    Object.assign(part(".reframe"), { onclick: () => reframe(photo), hidden: !photo.picture, ariaLabel: `Frame one leaf in ${photo.name}` });
    Object.assign(part(".remove"), { onclick: () => remove(photo), hidden: photos.length < 2, ariaLabel: `Remove ${photo.name}` });
    return item;
  }));
}

$("legend").style.setProperty("--palette", GRADIENT);
$("opacity").oninput = () => $("photos").style.setProperty("--heat", $("opacity").value / 100);
