// An engine's reply in words. The screen, the figure and the saved answer all come from this one object.

const WHY = {
  low_confidence: "No condition is likely enough to be named.",
  unknown_plant: "This may be a plant or a condition that the model does not know.",
  poor_photo: "The photo is not good enough to judge.",
  photos_disagree: "The photos give different answers.",
};
const UNCOUNTED = {
  left_out: "Not counted",
  copy: "Not counted, as a copy of another",
  outvoted: "Outvoted by the others",
};

// Never "100%": no model is that sure.
const percent = (share) => (share < 0.005 ? "<1%" : share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`);

export function worded({ answer, classes, photos }, crop, disclaimer) {
  const nameOf = (label) => classes[label].name, diagnosed = answer.verdict === "diagnosed", leaf = answer.verdict !== "not_a_leaf";
  const best = (one) => `${nameOf(one.label)}, ${percent(one.confidence)}`;
  const inShort = (one) =>
    one.verdict === "diagnosed" ? best(one)
    : one.verdict === "not_a_leaf" ? "No leaf found"
    : one.flaw ? `Not sure: poor photo (${one.flaw})`
    : one.reason === "unknown_plant" ? "Not sure: unknown plant or condition"
    : one.reason === "photos_disagree" ? "Not sure: the photos disagree"
    : `Not sure; perhaps ${best(one)}`;
  const top = (leaf ? answer.top : []).map(({ label, probability }) => ({
    name: nameOf(label),
    value: probability,
    percent: percent(probability),
    looks: diagnosed ? undefined : classes[label].note?.["Looks like"],
  }));
  const note = Object.entries((diagnosed && classes[answer.label].note) || {});
  const counted = photos.filter((one) => !one.uncounted).length;
  return {
    verdict: answer.verdict,
    headline: inShort(answer),
    why: WHY[answer.reason] ?? "",
    inForce: [crop ? `Crop named: ${crop}.` : "No crop named.", answer.photos && `${counted} of ${photos.length} photos counted.`].filter(Boolean).join(" "),
    advice: answer.advice,
    top,
    note,
    caveats: [...answer.caveats, ...(note.length || top.some((one) => one.looks) ? [disclaimer] : [])],
    captions: photos.map(({ uncounted, explained }, i) => [
      answer.photos ? `${UNCOUNTED[uncounted] ?? "Counted"}: ${answer.paths[i]}` : answer.path,
      ...(answer.photos ? [`Alone: ${inShort(answer.photos[i])}`] : []),
      `Map: evidence for ${nameOf(explained)}`,
    ]),
  };
}

export function whenAndWhere({ date, plot, latitude, longitude }) {
  const when = new Date(date).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return [when, plot && `plot ${plot}`, latitude !== undefined && `at ${latitude}, ${longitude}`].filter(Boolean).join(" · ");
}
