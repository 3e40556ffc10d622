const $ = (id) => document.getElementById(id);
const chosen = new Map(); // List item to its file.
let edition = 0; // Rises whenever the input changes, so that a late answer to older input is dropped.

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function changed() {
  edition += 1;
  $("result").hidden = true;
  $("error").textContent = $("status").textContent = "";
  $("diagnose").disabled = $("clear").disabled = chosen.size === 0;
}

// The frame, in shares of the photo. It turns from the photo's shape into a square as it shrinks.
function frameOf(item) {
  const value = (name) => item.querySelector(`[name=${name}]`).value / 100;
  const { naturalWidth: width, naturalHeight: height } = item.querySelector("img");
  const side = value("size") * Math.max(width, height);
  const w = Math.min(side / width, 1), h = Math.min(side / height, 1);
  return { x: value("x") * (1 - w), y: value("y") * (1 - h), w, h, whole: value("size") === 1 };
}

function drawFrame(item) {
  const { x, y, w, h, whole } = frameOf(item), frame = item.querySelector(".frame");
  frame.hidden = whole;
  Object.assign(frame.style, { left: `${100 * x}%`, top: `${100 * y}%`, width: `${100 * w}%`, height: `${100 * h}%` });
  changed();
}

function dragFrame(item, event) {
  if (!event.buttons) return;
  const box = item.querySelector("img").getBoundingClientRect(), { w, h } = frameOf(item);
  const place = (at, size) => (size < 1 ? (100 * (at - size / 2)) / (1 - size) : 50);
  item.querySelector("[name=x]").value = place((event.clientX - box.left) / box.width, w);
  item.querySelector("[name=y]").value = place((event.clientY - box.top) / box.height, h);
  drawFrame(item);
}

function remove(item) {
  URL.revokeObjectURL(item.querySelector("img").src);
  chosen.delete(item);
  item.remove();
  changed();
  $("files").focus();
}

function add(files) {
  for (const file of files) {
    const item = $("photo-template").content.firstElementChild.cloneNode(true), image = item.querySelector("img");
    item.querySelector(".name").textContent = file.name;
    item.querySelector("button").setAttribute("aria-label", `Remove ${file.name}`);
    item.querySelector("button").onclick = () => remove(item);
    item.querySelector(".frame").onpointermove = (event) => dragFrame(item, event);
    item.oninput = () => drawFrame(item);
    image.onerror = () => {
      image.hidden = item.querySelector("details").hidden = true;
      item.querySelector(".name").append(" (this browser cannot show it, so it is sent whole)");
    };
    image.src = URL.createObjectURL(file);
    chosen.set(item, file);
    $("photos").append(item);
  }
  changed();
}

async function framed(item, file) {
  const { x, y, w, h, whole } = frameOf(item);
  if (whole) return file;
  const image = item.querySelector("img"), { naturalWidth: width, naturalHeight: height } = image;
  const scale = Math.min(1, 1600 / Math.max(w * width, h * height));
  const canvas = element("canvas", "", { width: Math.ceil(w * width * scale), height: Math.ceil(h * height * scale) });
  const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high", fillStyle: "white" });
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, x * width, y * height, w * width, h * height, 0, 0, canvas.width, canvas.height);
  return new Promise((done) => canvas.toBlob(done, "image/jpeg", 0.95));
}

function show({ answer, headline, top, each, note, pictures }) {
  Object.assign($("headline"), { textContent: headline, className: answer.verdict });
  $("top").replaceChildren(...top.map(({ name, percent, value }) => {
    const row = element("li", "");
    row.append(element("span", name), element("span", percent), element("progress", "", { value, ariaHidden: "true" }));
    return row;
  }));
  for (const [list, lines] of Object.entries({ each, advice: answer.advice, caveats: answer.caveats })) {
    $(list).replaceChildren(...lines.map((line) => element("li", line)));
  }
  $("note").replaceChildren(...Object.entries(note ?? {}).flatMap(([term, text]) => [element("dt", term), element("dd", text)]));
  $("pictures").replaceChildren(...pictures.map(({ name, photo, heat, figure }) => {
    const picture = $("picture-template").content.cloneNode(true);
    Object.assign(picture.querySelector(".photo"), { src: photo, alt: `${name}, with the evidence for ${top[0].name} highlighted` });
    picture.querySelector(".heat").src = heat;
    Object.assign(picture.querySelector("a"), { href: figure, download: `${name.replace(/\.[^.]*$/, "")}-explained.png` });
    return picture;
  }));
  $("download").href = `data:application/json,${encodeURIComponent(JSON.stringify(answer, null, 1))}`;
  $("result").hidden = false;
  $("headline").focus({ preventScroll: true });
  $("result").scrollIntoView();
}

$("form").onsubmit = async (event) => {
  event.preventDefault();
  changed();
  const asked = edition, body = new FormData();
  $("status").textContent = "Diagnosing…";
  for (const [item, file] of chosen) body.append("photo", await framed(item, file), file.name);
  if ($("crop").value) body.append("crop", $("crop").value);
  const reply = await fetch("view", { method: "POST", body })
    .then((response) => response.json())
    .catch(() => ({ error: "The server could not be reached, or the upload was over 50 MB." }));
  if (asked !== edition) return;
  $("status").textContent = "";
  if (reply.error) $("error").textContent = reply.error;
  else show(reply);
};

for (const input of [$("camera"), $("files")]) {
  input.onchange = () => {
    add(input.files);
    input.value = "";
  };
}
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  add(event.dataTransfer.files);
};
$("crop").onchange = changed;
$("clear").onclick = () => [...chosen.keys()].forEach(remove);
$("opacity").oninput = () => $("pictures").style.setProperty("--heat", $("opacity").value / 100);

const { crops } = await (await fetch("health")).json();
$("crop").append(...crops.map((crop) => new Option(crop, crop)));
$("crop-field").hidden = crops.length === 0;
