// What each control does. A new photo is a new plant, unless it is added to the one on the screen.

import { $, canShare, download, share } from "./dom.js";
import * as engine from "./engine.js";
import { figure } from "./figure.js";
import { chooseFrame } from "./framing.js";
import { showAbout, showInstalled } from "./home.js";
import { install } from "./install.js";
import { encoded, read } from "./photo.js";
import { showResult } from "./result.js";
import { localTime, showSaved, surveyZip } from "./saved.js";
import { isBusy, showError, showProgress, whileBusy } from "./status.js";
import * as store from "./store.js";
import { whenAndWhere, worded } from "./wording.js";

let starting; // Gives the model's description.
let current; // As in store.js. Its photos also have the engine's `picture`, and the one that is `shown`.
let writing = Promise.resolve(); // Changes to the store, in their order.

function start() {
  const progress = (share) => showProgress("Fetching the model, only this once…", share);
  return (starting ??= engine.start(progress).then(
    (about) => {
      showAbout(about);
      $("own-crop").value = current?.crop ?? "";
      install(() => ($("update").hidden = false)).then((installed) => about.onDevice && showInstalled(installed));
      return about;
    },
    (error) => {
      starting = null;
      throw error;
    },
  ).finally(() => showProgress(isBusy() ? "Diagnosing…" : "")));
}

function open() {
  showError("");
  showProgress("Starting…");
  start().catch((error) => isBusy() || showError(error.message, open));
}

function write(work) {
  writing = writing.then(work).catch((error) => showError(`This could not be saved on the device (${error.message || error.name}).`));
}

async function route() {
  const place = location.hash.slice(1), id = Number(place);
  if (place === "saved") showSaved(await writing.then(store.all));
  if (id && id !== current?.id) {
    const plant = await writing.then(() => store.get(id));
    for (const photo of plant?.photos ?? []) photo.shown = photo.picture = await read(photo.file);
    current = plant;
  }
  if (place !== location.hash.slice(1)) return;
  const screen = place === "saved" ? "saved" : id && current ? "result" : "home";
  if (screen === "result") showResult(current, { reframe, remove });
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== screen;
  if (isBusy() || (screen === "result" && document.activeElement === $("own-crop"))) return; // Arrow keys go on choosing.
  $(screen).querySelector("h2").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function go(place) {
  if (place !== location.hash.slice(1)) history.pushState(null, "", `#${place}`);
  return route();
}

// Diagnoses `photos` as the plant's, and only then changes it. Those that cannot be read are named and dropped.
async function diagnose(plant, photos, crop) {
  let about, reply;
  try {
    reply = await whileBusy("Diagnosing…", async (signal) => {
      about = await start();
      if (photos.length > about.max_photos) {
        throw new RangeError(`One plant takes at most ${about.max_photos} photos, not ${photos.length}. Choose one plant's photos at a time.`);
      }
      for (const photo of photos.filter((one) => !one.picture && !one.fault)) {
        signal.throwIfAborted();
        photo.picture = await read(photo.file, photo.frame).catch((error) => void (photo.fault = `${photo.name} ${error.message}`));
      }
      return engine.diagnose(photos, crop, signal);
    });
  } catch (error) {
    $("own-crop").value = plant.crop;
    showError(error.message, error instanceof RangeError ? null : () => diagnose(plant, photos, crop));
    return;
  }
  const good = (_, i) => !reply.photos[i].error, replies = reply.photos.filter(good);
  if (replies.length < photos.length) showError(reply.photos.flatMap(({ error }) => (error ? `Left out: ${error}.` : [])).join("\n"));
  if (!reply.answer) return;
  const isNew = !plant.answer, { answer } = reply, view = worded({ ...reply, photos: replies }, crop, about.disclaimer);
  const kept = photos.filter(good).map((photo, i) => ({ ...photo, shown: photo.picture ?? replies[i].picture, heat: replies[i].heat }));
  current = Object.assign(plant, { answer, view, crop, photos: kept });
  write(async () => {
    const small = await Promise.all(kept.map(async ({ name, shown, heat }) => ({ name, heat, file: await encoded(shown) })));
    await store.change(plant.id, { date: plant.date, plot: plant.plot, crop, answer, view, photos: small });
    navigator.storage?.persist?.(); // Asks the browser not to clear them when it is short of room.
  });
  if (isNew) plant.position?.then((found) => amend(plant.id, found));
  await go(String(plant.id));
}

function amend(id, fields) {
  write(() => store.change(id, fields));
  if (id === current?.id) $("when").textContent = whenAndWhere(Object.assign(current, fields));
}

// Gives the latitude and longitude, or neither.
function position() {
  const options = { enableHighAccuracy: true, timeout: 30_000, maximumAge: 10_000 };
  return new Promise((done, fail) => navigator.geolocation.getCurrentPosition(done, fail, options)).then(
    ({ coords }) => ({ latitude: +coords.latitude.toFixed(6), longitude: +coords.longitude.toFixed(6) }),
    (error) => {
      const cause = error.code === error.PERMISSION_DENIED ? "this page is not allowed to know it" : "the device has no fix";
      if ($("trouble").hidden) showError(`No position was found: ${cause}.`);
      return {};
    },
  );
}

// Cameras give every photo the same name.
function withFiles(photos, files) {
  const all = [...photos], names = new Set(photos.map((one) => one.name));
  for (const file of files) {
    let name = file.name;
    for (let n = 2; names.has(name); n++) name = file.name.replace(/(\.[^.]*)?$/, ` (${n})$&`);
    names.add(name);
    all.push({ name, file });
  }
  return all;
}

async function newPlant(files) {
  const now = new Date(), crop = $("crop").value;
  await go(""); // The last plant's answer must not pass for this one's.
  const plant = { id: +now, date: localTime(now), plot: $("plot").value.trim(), crop, position: $("locate").checked ? position() : null };
  await diagnose(plant, withFiles([], files), crop);
}

async function reframe(photo) {
  const plant = current, frame = await chooseFrame(photo.frame ? await read(photo.file) : photo.picture);
  if (frame) await diagnose(plant, plant.photos.map((one) => (one === photo ? { name: one.name, file: one.file, frame } : one)), plant.crop);
}

const remove = (photo) => diagnose(current, current.photos.filter((one) => one !== photo), current.crop);

function onFiles(input, use) {
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) use(files);
  };
}

function forget(question, work) {
  if (!confirm(question)) return;
  write(work);
  current = null;
  showError(""); // Its retry could bring the answer back.
  go("saved");
}

const currentFigure = () => figure(current, $("opacity").value / 100);
const packed = () => whileBusy("Packing the photos…", async () => surveyZip(await writing.then(store.all)));

onFiles($("camera"), newPlant);
onFiles($("files"), newPlant);
onFiles($("more"), (files) => diagnose(current, withFiles(current.photos, files), current.crop));
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length && !isBusy()) newPlant([...event.dataTransfer.files]);
};
$("own-crop").onchange = () => diagnose(current, current.photos, $("own-crop").value);
$("own-plot").onchange = () => amend(current.id, { plot: $("own-plot").value.trim() });
$("figure").onclick = async () => download(await currentFigure());
$("share").onclick = async () => share(await currentFigure(), current.view.headline);
$("json").onclick = () => download(new File([JSON.stringify(current.answer, null, 1)], "diagnosis.json", { type: "application/json" }));
$("zip").onclick = async () => download(await packed());
$("share-zip").onclick = async () => share(await packed());
$("delete").onclick = () => forget("Delete this answer and its photos?", store.remove.bind(null, current.id));
$("delete-all").onclick = () => forget("Delete every saved answer and its photos?", store.clear);
$("reload").onclick = () => writing.then(() => location.reload());
$("locate").onchange = () => {
  localStorage.locate = $("locate").checked;
  if ($("locate").checked) position(); // The browser asks now, rather than in the middle of an answer.
};
$("share").hidden = !canShare("a.png", "image/png");
$("share-zip").hidden = !canShare("a.zip", "application/zip");
$("locate-field").hidden = !isSecureContext;
onunhandledrejection = (event) => showError(event.reason.message);
onpopstate = route;
open();
if (location.hash) route();
$("locate").checked = localStorage.locate === "true";
