// The engine of `serve`: see engine.js.

import { encoded, read } from "./photo.js";

const SECONDS = 15, BYTES_A_SECOND = 20_000; // An upload's time limit grows with its size.
const MAX_BYTES = 50e6;

async function ask(route, seconds, { signal, ...options } = {}) {
  const stop = new AbortController(), timer = setTimeout(() => stop.abort(), 1000 * seconds);
  signal?.addEventListener("abort", () => stop.abort());
  let reply;
  try {
    reply = await (await fetch(route, { ...options, signal: stop.signal })).json();
  } catch {
    const cause = stop.signal.aborted ? `did not answer in ${Math.round(seconds)} seconds` : "could not be reached";
    throw new Error(`The server ${cause}. Check that it is running, and on the same network.`);
  } finally {
    clearTimeout(timer);
  }
  if (reply.error) throw new Error(`The server refused: ${reply.error}.`);
  return reply;
}

const blobOf = (url) => new Blob([Uint8Array.from(atob(url.split(",")[1]), (letter) => letter.charCodeAt(0))]);

export const start = () => ask("model.json", SECONDS);

// The server reads formats that the browser cannot, such as HEIC and TIFF.
const worthSending = ({ picture, file }) => picture || (file.size <= MAX_BYTES && /^(image\/|$)|octet-stream/.test(file.type));

export async function diagnose(photos, crop, signal) {
  const sent = photos.filter(worthSending), body = new FormData();
  for (const photo of sent) body.append("photo", photo.picture ? await encoded(photo.picture) : photo.file, photo.name);
  const bytes = body.getAll("photo").reduce((sum, file) => sum + file.size, 0);
  signal.throwIfAborted();
  if (crop) body.append("crop", crop);
  const reply = sent.length ? await ask("view", SECONDS + bytes / BYTES_A_SECOND, { method: "POST", body, signal }) : {};
  const each = photos.map(async (photo) => {
    const own = reply.photos?.[sent.indexOf(photo)] ?? { error: photo.fault };
    return photo.picture || own.error ? own : { ...own, picture: await read(blobOf(own.preview)) };
  });
  return { ...reply, photos: await Promise.all(each) };
}
