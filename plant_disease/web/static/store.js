// Answers on the device. Each holds its own words and photos, so it outlives the model that gave it:
// {id, date, plot, latitude, longitude, crop, answer, view, photos: [{name, file, heat}]}

import { HOME } from "./install.js";

const TABLE = "plants";

// Gives the result of the request that `work` returns, once all is written.
function transact(mode, work) {
  return new Promise((done, fail) => {
    const opening = indexedDB.open(`plant-disease ${HOME}`);
    opening.onupgradeneeded = () => opening.result.createObjectStore(TABLE, { keyPath: "id" });
    opening.onerror = () => fail(opening.error);
    opening.onsuccess = () => done(opening.result);
  }).then((database) => new Promise((done, fail) => {
    const transaction = database.transaction(TABLE, mode), request = work(transaction.objectStore(TABLE));
    transaction.oncomplete = () => done(request.result);
    transaction.onabort = () => fail(transaction.error);
  }).finally(() => database.close()));
}

export const all = () => transact("readonly", (table) => table.getAll());
export const get = (id) => transact("readonly", (table) => table.get(id));
export const remove = (id) => transact("readwrite", (table) => table.delete(id));
export const clear = () => transact("readwrite", (table) => table.clear());

// Changes some fields of an answer. Only a change that has photos can make one, so a deleted answer stays deleted.
export const change = (id, fields) => transact("readwrite", (table) => {
  const request = table.get(id);
  request.onsuccess = () => (request.result || fields.photos) && table.put({ ...request.result, ...fields, id });
  return request;
});
