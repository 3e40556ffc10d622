// Several photos of one plant, on the device. The package pools their logits, which the graph cannot do. So nothing
// is pooled here: if the photos agree, one photo's own answer stands for all, and if not, there is no diagnosis.

export function together(each, { classes, advice }) {
  if (each.length < 2) return { answer: each[0] ?? null, uncounted: [] };
  const healthy = (one) => classes.find(({ label }) => label === one.label).healthy;
  const strength = (one) => 2 * (one.verdict === "diagnosed") + (one.reason === "low_confidence") + one.confidence;
  const preferring = (answers, wanted) => (answers.some(wanted) ? answers.filter(wanted) : answers);
  const surestFirst = [...each].sort((a, b) => strength(b) - strength(a));
  const leaves = preferring(surestFirst, (one) => one.verdict !== "not_a_leaf");
  let counted = preferring(leaves, (one) => !one.flaw), [answer] = counted;
  if (!answer.flaw && counted.some((one) => one.label !== answer.label)) {
    [answer] = preferring(counted, (one) => !healthy(one));
    answer = { ...answer, verdict: "unsure", reason: "photos_disagree", advice: advice.photos_disagree };
  } else if (healthy(answer)) {
    [counted, answer] = [leaves, leaves.at(-1)]; // "Healthy" must hold for every leaf.
  } else {
    answer = counted.find((one) => one.reason === "unknown_plant") ?? answer;
  }
  return {
    answer: { ...answer, paths: each.map((one) => one.path), photos: each },
    uncounted: each.map((one) => (counted.includes(one) ? null : "left_out")),
  };
}
