// The engine of an exported site: see engine.js. Verdicts and maps come from the graph, and words from model.json.

import { iace } from "./iace.js";
import { fetchAndKeep } from "./install.js";
import { squash } from "./squash.js";
import { together } from "./together.js";

let about, runtime, graph;

export async function start(progress) {
  about = JSON.parse(await (await fetchAndKeep("model.json")).text());
  const { files, sizes } = about;
  let received = 0;
  const count = (bytes) => progress((received += bytes) / (sizes[files.graph] + sizes[files.wasm]));
  const [model, wasm] = await Promise.all([files.graph, files.wasm].map((name) => fetchAndKeep(name, sizes[name], count)));
  runtime = await import(`../${files.module}`);
  const address = URL.createObjectURL(new Blob([wasm], { type: "application/wasm" }));
  self.Module = { locateFile: () => address, printErr: console.debug }; // Emscripten's options.
  await (runtime.getGlobalLiteRtPromise() ?? runtime.loadLiteRt(files.loader));
  URL.revokeObjectURL(address);
  graph = await runtime.loadAndCompile(new Uint8Array(await model.arrayBuffer()), { accelerator: "wasm" });
  await run(new Uint8Array(3 * about.size ** 2)); // The first pass is the slow one.
  return { ...about, onDevice: true };
}

async function run(pixels) {
  const input = new runtime.Tensor(pixels, [1, about.size, about.size, 3]);
  const outputs = await graph.run({ [graph.getInputDetails()[0].name]: input });
  const values = Object.fromEntries(Object.entries(outputs).map(([name, tensor]) => [name, tensor.toTypedArray()]));
  for (const tensor of [input, ...Object.values(outputs)]) tensor.delete();
  return values;
}

// The graph sees only the square, so the metadata's limits on the photo's shape are applied here, as in any app.
function flawOfShape({ width, height }) {
  const short = Math.min(width, height), measures = { tiny: short / about.size, long: short / Math.max(width, height) };
  return Object.keys(measures).find((flaw) => measures[flaw] < about.photo_limits[flaw]);
}

const ranked = (probabilities) =>
  about.classes.map((one, i) => ({ ...one, probability: probabilities[i] })).sort((a, b) => b.probability - a.probability);

async function alone({ name, picture }, crop) {
  const pixels = squash(picture, about.size, about.draft_side);
  const out = await run(about.iace ? iace(pixels, about.size) : pixels), row = about.crops.indexOf(crop || null);
  const rowOf = (values, length = values.length / about.crops.length) => values.subarray(row * length, (row + 1) * length);
  const flaw = flawOfShape(picture) ?? about.flaws[out.flaw[0]];
  const verdict = flaw ? "unsure" : about.verdicts[out.crop_verdict[row]];
  const reason = flaw ? "poor_photo" : about.reasons[out.crop_reason[row]];
  const all = ranked(rowOf(out.crop_probabilities)), [best] = all, seeming = ranked(out.probabilities)[0].crop;
  const top = all.filter((one) => !crop || !best.known || one.crop === crop).slice(0, 3);
  const causes = [
    flaw ?? reason ?? verdict,
    reason && !flaw && crop && seeming && seeming !== crop && "other_crop",
    reason === "low_confidence" && new Set(top.map((one) => one.crop).filter(Boolean)).size > 1 && "several_crops",
  ];
  const advice = Object.entries(about.advice).flatMap(([cause, lines]) => (causes.includes(cause) ? lines : []));
  const answer = {
    path: name,
    verdict,
    ...(reason && { reason }),
    ...(flaw && { flaw }),
    label: best.label,
    crop: best.crop,
    condition: best.condition,
    confidence: +best.probability.toFixed(6),
    top: top.map(({ label, probability }) => ({ label, probability: +probability.toFixed(6) })),
    advice: advice.map((line) => line.replace("{}", () => seeming.toLowerCase())),
    caveats: best.known && !flaw ? about.caveats[best.crop ?? ""] : [],
  };
  return { answer, explained: best.label, heat: Uint8Array.from(rowOf(out.crop_heatmap), (value) => 255 * value) };
}

export async function diagnose(photos, crop, signal) {
  if (crop && !about.crops.includes(crop)) throw new Error(`This model does not know the crop ${crop}. Choose another.`);
  const each = [];
  for (const photo of photos) {
    await new Promise((done) => setTimeout(done)); // Lets the page answer to Cancel.
    signal.throwIfAborted();
    each.push(photo.picture ? await alone(photo, crop) : { error: photo.fault });
  }
  const read = each.filter((one) => one.answer);
  const { answer, uncounted } = together(read.map((one) => one.answer), about);
  read.forEach((one, i) => (one.uncounted = uncounted[i]));
  return { answer, photos: each, classes: Object.fromEntries(about.classes.map((one) => [one.label, one])) };
}
