// An engine is a module with two functions. `export --format web` points this file at device-engine.js.
//
// start(progress) gives model.json's description of the model, with `onDevice`. It may call progress(share).
// diagnose(photos, crop, signal) takes [{name, file, picture, fault}], where `picture` is a canvas or, if the browser
// cannot read the file, `fault` says why. It gives
//   answer: what `predict --json` prints, or null if no photo could be read
//   classes: {label: {name, note}}, for every label in the answer
//   photos: for each one {error}, or {heat, explained, uncounted} and, for one that had none, a `picture`
export * from "./server-engine.js";
