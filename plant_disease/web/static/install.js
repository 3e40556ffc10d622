// Keeping the site on the device. worker.js does the rest.

const STALL_SECONDS = 30;
export const HOME = new URL("..", import.meta.url).href; // Sites in two folders of one host keep their things apart.

// A file's content. A large one has a `size`, tells `count` of each part's bytes, and is left where the worker will find
// it. So a first visit fetches the model once, with a progress bar, and outside the time that browsers allow a worker.
export async function fetchAndKeep(name, size, count) {
  const stop = new AbortController(), parts = [];
  const wait = () => setTimeout(() => stop.abort(), 1000 * STALL_SECONDS);
  const kept = size && (await self.caches?.match(name).catch(() => null));
  let timer = wait();
  try {
    const response = kept || (await fetch(name, { signal: stop.signal }));
    if (!response.ok) throw new Error(`status ${response.status}`);
    for (let part, reader = response.body.getReader(); !(part = await reader.read()).done; ) {
      clearTimeout(timer);
      timer = wait();
      parts.push(part.value);
      if (!kept) count?.(part.value.length);
    }
  } catch (error) {
    const cause = stop.signal.aborted ? `nothing came for ${STALL_SECONDS} seconds` : error.message;
    throw new Error(`The model could not be fetched (${cause}). The first visit needs a network.`);
  } finally {
    clearTimeout(timer);
  }
  const content = new Blob(parts);
  if (size && content.size !== size) throw new Error(`The host's ${name} is damaged: it has ${content.size} bytes, not ${size}.`);
  if (size && !kept) { // If there is no room, the page still works, and `install` fails and says so.
    await self.caches?.open(`${HOME} first`).then((cache) => cache.put(name, new Response(content))).catch(() => {});
  }
  return content;
}

// Whether the page will open with no network. Browsers allow that only over HTTPS, or from the same machine.
export async function install(onUpdate) {
  const workers = navigator.serviceWorker;
  if (!workers) return false;
  workers.oncontrollerchange = workers.controller && onUpdate; // The first worker to take over is no update.
  const registration = await workers.register("worker.js").catch(() => null);
  const worker = registration?.active ?? registration?.installing ?? registration?.waiting;
  while (worker && !["activated", "redundant"].includes(worker.state)) await new Promise((done) => (worker.onstatechange = done));
  document.onvisibilitychange = () => document.hidden || registration?.update().catch(() => {}); // It stays open for days.
  workers.oncontrollerchange = workers.controller && onUpdate;
  return Boolean(registration?.active);
}
