// Heat maps in colour, and an answer as one picture to download or share.

import { blank } from "./photo.js";
import { whenAndWhere } from "./wording.js";

// Points along matplotlib's "inferno", which rises evenly in lightness.
const PALETTE = ["#000004", "#210c4a", "#57106e", "#8a226a", "#bc3754", "#e45a31", "#f98e09", "#f9cb35", "#fcffa4"];
export const GRADIENT = `linear-gradient(to right, ${PALETTE})`;
const PANEL = 420, GAP = 20, WIDTH = 2 * PANEL + 3 * GAP, MUTED = "#4a544d";

function scale() {
  const context = blank(256, 1), gradient = context.createLinearGradient(0, 0, 256, 0);
  PALETTE.forEach((colour, i) => gradient.addColorStop(i / (PALETTE.length - 1), colour));
  Object.assign(context, { fillStyle: gradient }).fillRect(0, 0, 256, 1);
  return context;
}

// `heat` is a square of levels from 0 to 255.
export function coloured(heat) {
  const side = Math.sqrt(heat.length), context = blank(side, side), colours = new Uint32Array(scale().getImageData(0, 0, 256, 1).data.buffer);
  context.putImageData(new ImageData(new Uint8ClampedArray(Uint32Array.from(heat, (level) => colours[level]).buffer), side), 0, 0);
  return context.canvas;
}

export function fitted({ width, height }, side) {
  return [width, height].map((length) => Math.ceil((length * side) / Math.max(width, height)));
}

// Returns the height that it took.
function draw(context, plant, opacity) {
  const { view } = plant;
  let y = GAP;
  function write(text, size = 18, colour = "#1b1f1c", weight = 400) {
    Object.assign(context, { font: `${weight} ${size}px system-ui, sans-serif`, fillStyle: colour, textBaseline: "top" });
    const lines = [];
    for (const word of text.split(" ")) {
      const longer = `${lines.at(-1)} ${word}`, fits = lines.length && context.measureText(longer).width <= WIDTH - 2 * GAP;
      lines.push(fits ? (lines.pop(), longer) : word);
    }
    for (const line of lines) {
      context.fillText(line, GAP, y, WIDTH - 2 * GAP);
      y += 1.4 * size;
    }
  }
  write(view.headline, 28, undefined, 700);
  for (const line of [view.why, view.inForce, ...view.advice].filter(Boolean)) write(line);
  write(whenAndWhere({ date: plant.date, plot: plant.plot }), 16, MUTED); // It gets passed on, so it holds no position.
  y += GAP / 2;
  for (const { name, percent, value } of view.top) {
    write(`${name}, ${percent}`);
    Object.assign(context, { fillStyle: "#e6e6e6" }).fillRect(GAP, y - 3, PANEL, 5);
    Object.assign(context, { fillStyle: "#33608c" }).fillRect(GAP, y - 3, PANEL * value, 5);
    y += GAP / 2;
  }
  plant.photos.forEach(({ shown, heat }, i) => {
    const [width, height] = fitted(shown, PANEL), right = PANEL + 2 * GAP;
    y += GAP / 2;
    view.captions[i].forEach((line, row) => (row ? write(line, 16, MUTED) : write(line, 18, undefined, 700)));
    context.imageSmoothingQuality = "high";
    for (const x of [GAP, right]) context.drawImage(shown, x, y, width, height);
    context.globalAlpha = opacity;
    context.drawImage(coloured(heat), right, y, width, height);
    context.globalAlpha = 1;
    y += height + GAP / 2;
  });
  context.drawImage(scale().canvas, GAP, y, PANEL, 12);
  y += 16;
  for (const line of ["From no evidence to the strongest in each map.", ...view.caveats]) write(line, 16, MUTED);
  return Math.ceil(y + GAP);
}

export async function figure(plant, opacity) {
  const context = blank(WIDTH, draw(blank(1, 1), plant, opacity));
  draw(context, plant, opacity);
  const content = await new Promise((done) => context.canvas.toBlob(done));
  return new File([content], `${plant.photos[0].name.replace(/\.[^.]*$/, "")}-explained.png`, { type: content.type });
}
