// A picture as the model's square of RGB bytes, made as the Python package makes it.

import { shrunk } from "./photo.js";

// Pillow's anti-aliased bilinear resize of each row. The result is transposed, so two passes do both ways.
function pass(pixels, width, height, channels, size) {
  const out = new Uint8Array(size * height * 3), scale = width / size, reach = Math.max(scale, 1);
  for (let column = 0; column < size; column++) {
    const centre = (column + 0.5) * scale, first = Math.max(Math.trunc(centre - reach + 0.5), 0);
    const length = Math.min(Math.trunc(centre + reach + 0.5), width) - first;
    const weights = Float64Array.from({ length }, (_, i) => Math.max(1 - Math.abs(first + i + 0.5 - centre) / reach, 0));
    const total = weights.reduce((sum, weight) => sum + weight);
    for (let row = 0; row < height; row++) {
      for (let channel = 0; channel < 3; channel++) {
        let sum = 0;
        for (let i = 0; i < length; i++) sum += weights[i] * pixels[(row * width + first + i) * channels + channel];
        out[(column * height + row) * 3 + channel] = sum / total + 0.5;
      }
    }
  }
  return out;
}

// `draftSide` is where the package's JPEG decoder stops halving.
export function squash(picture, size, draftSide) {
  const small = shrunk(picture, draftSide), { width, height } = small;
  const { data } = small.getContext("2d").getImageData(0, 0, width, height);
  return pass(pass(data, width, height, 4, size), height, size, 3, size);
}
