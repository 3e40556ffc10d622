const $ = (selector) => document.querySelector(selector);

let waiting = []; // Photo numbers; the first is on show.
let history = []; // What undo takes back, oldest first: {photo, name}, with no name for a skip.
let shown = null; // What the server told of the photo on show, if it could be read.
let run; // Which run of the review those numbers belong to.
let busy = true; // A key pressed before the next photo is on show must not label it unseen.

async function ask(path, decision) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ ...decision, run }) };
  const response = await fetch(path, decision && post).catch(() => {
    throw new Error("The review has stopped, so nothing more is saved. Start it again, and open its address.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function element(name, ...content) {
  const made = document.createElement(name);
  made.append(...content);
  return made;
}

function choiceButton({ label, name, percent }, i) {
  const button = element("button", element("kbd", `${i + 1}`), element("span", name), element("span", percent));
  button.dataset.key = i + 1;
  button.onclick = () => decide(label);
  return button;
}

async function show() {
  const labelled = history.filter((step) => step.name).length;
  $("#count").textContent = `${labelled} labelled, ${waiting.length} to go`;
  $("#undo").disabled = !history.length;
  $("main").hidden = !waiting.length;
  $("#done").hidden = waiting.length > 0;
  shown = null;
  try {
    if (waiting.length) shown = await ask(`photo/${waiting[0]}`);
  } finally {
    $("#title").textContent = shown?.title ?? "This photo cannot be shown";
    $("#answer").textContent = shown ? `The model says: ${shown.answer}` : "";
    $("#choices").replaceChildren(...(shown?.choices ?? []).map(choiceButton));
    $("#name").value = shown?.crop ? `${shown.crop}: ` : "";
    $("#pictures").hidden = $("form").hidden = $("#no-leaf").hidden = !shown;
    document.activeElement.blur(); // Or Enter would press the last button again.
  }
  if (!shown) return;
  $("#photo").src = shown.photo;
  $("#map").src = shown.map;
  $("#original").href = `original/${waiting[0]}`;
  await $("#photo").decode();
}

async function step(work) {
  document.body.ariaBusy = busy = true;
  $("#error").textContent = "";
  try {
    await work();
    await show();
  } catch (error) {
    $("#error").textContent = error.message;
  }
  document.body.ariaBusy = busy = false;
}

function decide(label) {
  if (busy || !waiting.length || (label !== null && !shown)) return;
  step(async () => {
    const { name, new: isNew } = await ask("decide", { photo: waiting[0], label, skip: label === null });
    history.push({ photo: waiting.shift(), name });
    $("#status").textContent = `${name ? `Saved as ${isNew ? "a new condition, " : ""}${name}` : "Skipped"} (${shown?.title ?? "a photo"})`;
    if (name && ![...$("#names").options].some((option) => option.value === name)) $("#names").append(new Option(name));
  });
}

function undo() {
  if (busy || !history.length) return;
  step(async () => {
    await ask("decide", { photo: history.at(-1).photo, label: null });
    const { photo, name } = history.pop();
    waiting.unshift(photo);
    $("#status").textContent = `Undone: ${name ?? "skip"}`;
  });
}

$("#undo").onclick = undo;
$("#skip").onclick = () => decide(null);
$("#no-leaf").onclick = () => decide("Not_a_leaf");
$("form").onsubmit = (event) => {
  event.preventDefault();
  decide($("#name").value);
};

document.onkeydown = (event) => {
  const key = event.key?.toLowerCase();
  if (key === "escape") document.activeElement.blur();
  if (event.repeat || event.altKey || event.ctrlKey || event.metaKey || event.target === $("#name")) return;
  const wanted = key === "enter" && event.target === document.body ? "1" : key;
  const button = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === wanted);
  if (button || key === "n") event.preventDefault();
  if (key === "n") $("#name").focus();
  button?.click();
};

step(async () => {
  const overview = await ask("overview");
  [waiting, history, run] = [overview.waiting, overview.decided, overview.run];
  $("#names").append(...overview.names.map((name) => new Option(name)));
  $("#labels").textContent = overview.labels;
});
