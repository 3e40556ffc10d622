// From a file to pixels. A browser's own downscale skips pixels, which turns grain into false spots, and each browser
// skips others. So the browser only decodes, and the averaging is done here.

const MAX_MEGAPIXELS = 110, MAX_SIDE = 16_384, MAX_MB = 100;
const STRIP = 32; // Rows that are made at a time: a phone allows no canvas as large as its photos.
const KEPT_SIDE = 600; // What is shown, sent and saved has a shorter side of at least this, and under twice it.
const LOSSLESS_PIXELS = 512 * 512;
const WHOLE = { x: 0, y: 0, w: 1, h: 1 };

export function blank(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = Object.assign(canvas.getContext("2d", { willReadFrequently: true }), { fillStyle: "white" });
  context.fillRect(0, 0, width, height);
  return context;
}

// Writes the mean of each `step` x `step` block to `out`. Red and blue are summed in the halves of one integer.
function average({ data, width, height }, step, out) {
  const pixels = new Int32Array(data.buffer);
  for (let top = 0, at = 0; top < height; top += step) {
    for (let left = 0; left < width; left += step) {
      const bottom = Math.min(top + step, height), right = Math.min(left + step, width), count = (bottom - top) * (right - left);
      let redBlue = 0, green = 0;
      for (let y = top; y < bottom; y++) {
        for (let i = y * width + left, end = y * width + right; i < end; i++) {
          redBlue = (redBlue + (pixels[i] & 0xff00ff)) | 0;
          green += pixels[i] & 0xff00;
        }
      }
      out[at++] = (redBlue & 0xffff) / count;
      out[at++] = (green >> 8) / count;
      out[at++] = (redBlue >>> 16) / count;
      out[at++] = 255;
    }
  }
}

// A part of `source` on white, halved as often as leaves its shorter side at `side` or more.
export function shrunk(source, side, frame = WHOLE) {
  const [x, y] = [frame.x * source.width, frame.y * source.height].map(Math.floor);
  const [width, height] = [frame.w * source.width, frame.h * source.height].map(Math.ceil);
  const step = [16, 8, 4, 2].find((one) => Math.min(width, height) >= one * side) ?? 1;
  const small = new ImageData(Math.ceil(width / step), Math.ceil(height / step)), strip = blank(width, STRIP * step);
  for (let top = 0; top < height; top += STRIP * step) {
    const rows = Math.min(STRIP * step, height - top);
    strip.fillRect(0, 0, width, rows);
    strip.drawImage(source, x, y + top, width, rows, 0, 0, width, rows);
    average(strip.getImageData(0, 0, width, rows), step, small.data.subarray((4 * small.width * top) / step));
  }
  const context = blank(small.width, small.height);
  context.putImageData(small, 0, 0);
  return context.canvas;
}

// From the header alone.
function sizeOf(file) {
  const image = new Image();
  return new Promise((done) => {
    image.onload = image.onerror = () => done([image.naturalWidth, image.naturalHeight]);
    image.src = URL.createObjectURL(file);
  }).finally(() => URL.revokeObjectURL(image.src));
}

// Upright, in sRGB and on white. An error's message follows the file's name.
export async function read(file, frame) {
  if (!file.size) throw new Error("is empty");
  if (file.size > MAX_MB * 1e6) throw new Error(`is over the limit of ${MAX_MB} MB`);
  const [width, height] = await sizeOf(file);
  if (width * height > MAX_MEGAPIXELS * 1e6 || Math.max(width, height) > MAX_SIDE) {
    throw new Error(`is ${width} x ${height}, over the limit of ${MAX_MEGAPIXELS} megapixels or ${MAX_SIDE} pixels a side`);
  }
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error("is damaged, or not a photo in a format that this browser reads");
  });
  try {
    return shrunk(bitmap, KEPT_SIDE, frame);
  } finally {
    bitmap.close();
  }
}

const blobs = new WeakMap();

// With none of the original's metadata, such as its position.
export function encoded(picture) {
  const type = picture.width * picture.height > LOSSLESS_PIXELS ? "image/jpeg" : "image/png";
  if (!blobs.has(picture)) blobs.set(picture, new Promise((done) => picture.toBlob(done, type, 0.95)));
  return blobs.get(picture);
}
