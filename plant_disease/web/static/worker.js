// The service worker. `SITE` is put before this text: {version, files, lasting, integrity, networkFirst}.
// A version is kept whole or not at all, so a page never meets another version's model. Saved answers lie elsewhere.

const HOME = self.registration.scope, CACHE = `${HOME} ${SITE.version}`, NETWORK_SECONDS = 5;

async function keep(cache, name) {
  const earlier = SITE.lasting.includes(name) && (await caches.match(name)); // Its name changes with its content.
  const response = earlier || (await fetch(name, { cache: "reload", integrity: SITE.integrity[name] }));
  if (!response.ok) throw new Error(`${name}: status ${response.status}`);
  await cache.put(name, new Response(response.body, response)); // A page may not come from a response that was redirected.
}

async function answer(request, name) {
  const kept = await caches.match(name, { cacheName: CACHE });
  if (!kept) return fetch(request);
  if (!SITE.networkFirst) return kept;
  return Promise.race([fetch(request).catch(() => kept), new Promise((done) => setTimeout(done, 1000 * NETWORK_SECONDS, kept))]);
}

self.oninstall = (event) => event.waitUntil((async () => {
  const cache = await caches.open(CACHE);
  await Promise.all(SITE.files.map((name) => keep(cache, name)));
  await self.skipWaiting();
})());

self.onactivate = (event) => event.waitUntil((async () => {
  for (const name of await caches.keys()) if (name.startsWith(`${HOME} `) && name !== CACHE) await caches.delete(name);
  await self.clients.claim();
})());

self.onfetch = (event) => {
  const { request } = event, address = request.url.split(/[?#]/)[0], name = address.slice(HOME.length) || "index.html";
  const ours = request.method === "GET" && address.startsWith(HOME) && SITE.files.includes(name);
  if (ours) event.respondWith(answer(request, name));
};
