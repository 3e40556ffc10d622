// The dialog that frames one leaf.

import { $ } from "./dom.js";
import { paint } from "./result.js";

const dialog = $("framing"), form = dialog.querySelector("form"), canvas = dialog.querySelector("canvas"), box = dialog.querySelector(".frame");
const sliders = form.elements;

// In shares of the photo. It turns from the photo's shape into a square as it shrinks.
function frame() {
  const { width, height } = canvas, side = (sliders.size.value / 100) * Math.max(width, height);
  const w = Math.min(side / width, 1), h = Math.min(side / height, 1);
  return { x: (sliders.x.value / 100) * (1 - w), y: (sliders.y.value / 100) * (1 - h), w, h };
}

function draw() {
  const { x, y, w, h } = frame();
  Object.assign(box.style, { left: `${100 * x}%`, top: `${100 * y}%`, width: `${100 * w}%`, height: `${100 * h}%` });
}

form.oninput = draw;
box.onpointermove = (event) => {
  if (!event.buttons) return;
  const { left, top, width, height } = canvas.getBoundingClientRect(), { w, h } = frame();
  const place = (at, size) => (size < 1 ? (100 * (at - size / 2)) / (1 - size) : 50);
  sliders.x.value = place((event.clientX - left) / width, w);
  sliders.y.value = place((event.clientY - top) / height, h);
  draw();
};

// Gives the frame, or null if the user cancels.
export function chooseFrame(picture) {
  paint(canvas, picture);
  form.reset();
  draw();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((done) => (dialog.onclose = () => done(dialog.returnValue ? frame() : null)));
}
