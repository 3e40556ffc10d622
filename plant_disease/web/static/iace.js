// IACE, which the graph of a model such as hfanet leaves to the app. It follows OpenCV's 8-bit arithmetic.

const TILES = 8, CLIP_LIMIT = 2, LINEAR_STEPS = 2040;
const TO_XYZ = [[0.433953, 0.376219, 0.189828], [0.212671, 0.71516, 0.072169], [0.017758, 0.109477, 0.872766]]; // Over D65.
const TO_RGB = [[3.079933, -1.53715, -0.542782], [-0.921235, 1.875991, 0.045244], [0.052891, -0.204043, 1.151152]];
const ROUNDED = TO_XYZ.map((row) => row.map((weight) => Math.round(4096 * weight) / 4096));
const LINEAR = Array.from({ length: 256 }, (_, level) => level / 255).map((x) =>
  Math.round(LINEAR_STEPS * (x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4)));

const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const whole = (value) => clip(Math.round(value), 0, 255);
const mixed = (matrix, [a, b, c]) => matrix.map((row) => row[0] * a + row[1] * b + row[2] * c);

function toLab(r, g, b) {
  const xyz = mixed(ROUNDED, [LINEAR[r], LINEAR[g], LINEAR[b]]).map((value) => Math.round(value) / LINEAR_STEPS);
  const [fx, fy, fz] = xyz.map((value) => (value < 0.008856 ? 7.787 * value + 16 / 116 : Math.cbrt(value)));
  return [296 * fy - 40.8, 500 * (fx - fy) + 128, 200 * (fy - fz) + 128].map(whole);
}

function fromLab(light, a, b) {
  const fy = ((light * 100) / 255 + 16) / 116;
  const xyz = [fy + (a - 128) / 500, fy, fy - (b - 128) / 200].map((f) => (f > 6 / 29 ? f * f * f : (f - 16 / 116) / 7.787));
  return mixed(TO_RGB, xyz).map((x) => whole(255 * (x <= 0.0031308 ? 12.92 * x : 1.055 * x ** (1 / 2.4) - 0.055)));
}

function clahe(light, size) {
  const tile = Math.ceil(size / TILES), limit = Math.max(Math.floor((CLIP_LIMIT * tile ** 2) / 256), 1);
  const inside = (i) => (i < size ? i : 2 * size - 2 - i), counts = Array.from({ length: TILES ** 2 }, () => new Int32Array(256));
  for (let y = 0; y < TILES * tile; y++) {
    for (let x = 0; x < TILES * tile; x++) counts[Math.floor(y / tile) * TILES + Math.floor(x / tile)][light[inside(y) * size + inside(x)]]++;
  }
  const tables = counts.map((own) => {
    const excess = own.reduce((sum, count) => sum + Math.max(count - limit, 0), 0), rest = excess % 256, step = Math.floor(256 / (rest || 1));
    let sum = 0; // What does not divide evenly goes to evenly spaced levels.
    return own.map((count, level) => whole(((sum += Math.min(count, limit) + (excess >> 8) + (level % step === 0 && level / step < rest)) * 255) / tile ** 2));
  });
  const near = Array.from({ length: size }, (_, i) => {
    const place = i / tile - 0.5, low = Math.floor(place);
    return [[Math.max(low, 0), 1 - place + low], [Math.min(low + 1, TILES - 1), place - low]];
  });
  return light.map((level, i) => {
    let sum = 0;
    for (const [row, down] of near[Math.floor(i / size)]) for (const [column, across] of near[i % size]) sum += tables[row * TILES + column][level] * down * across;
    return whole(sum);
  });
}

// A square of RGB bytes.
export function iace(rgb, size) {
  const lab = Array.from({ length: size ** 2 }, (_, i) => toLab(rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2]));
  const even = clahe(lab.map(([light]) => light), size).map((light, i) => fromLab(light, lab[i][1], lab[i][2]));
  const mean = even.reduce((sum, [r, g, b]) => sum + whole(0.299 * r + 0.587 * g + 0.114 * b), 0) / (255 * size ** 2);
  const gamma = clip(Math.log(0.5) / Math.log(clip(mean, 1e-6, 1 - 1e-6)), 0.5, 2);
  const table = Uint8Array.from({ length: 256 }, (_, level) => whole(255 * (level / 255) ** gamma));
  return Uint8Array.from(even.flat(), (level) => table[level]);
}
