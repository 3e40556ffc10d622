// Small helpers. Text reaches the page only through textContent.

export const $ = (id) => document.getElementById(id);

export function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);
export const listItems = (lines) => lines.map((line) => element("li", line));
export const terms = (pairs) => pairs.flatMap(([term, text]) => [element("dt", term), element("dd", text)]);

export function download(file) {
  const href = URL.createObjectURL(file);
  element("a", "", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const canShare = (name, type) => Boolean(navigator.canShare?.({ files: [new File([""], name, { type })] }));

export async function share(file, text) {
  await navigator.share({ files: [file], text }).catch((error) => {
    if (error.name !== "AbortError") download(file); // AbortError is the user closing the sheet.
  });
}
