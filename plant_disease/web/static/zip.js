// A zip file with no compression, which photos do not need.

const MAX_FILES = 0xffff, MAX_BYTES = 0xffffffff, VERSION = 20;
const CRC = Int32Array.from({ length: 256 }, (_, n) => {
  for (let bit = 0; bit < 8; bit++) n = n & 1 ? 0xedb88320 ^ (n >>> 1) : n >>> 1;
  return n;
});

function crc32(bytes) {
  let crc = -1;
  for (let i = 0; i < bytes.length; i++) crc = CRC[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  return ~crc;
}

const short = (value) => [value & 255, (value >>> 8) & 255];
const long = (value) => [...short(value), ...short(value >>> 16)];
const dosTime = (date) => [
  ...short((date.getHours() << 11) | (date.getMinutes() << 5) | (date.getSeconds() >> 1)),
  ...short(((date.getFullYear() - 1980) << 9) | ((date.getMonth() + 1) << 5) | date.getDate()),
];

// `files` is [{path, content, date}], with ASCII paths and blobs. One blob is in memory at a time.
export async function zip(files) {
  if (files.length >= MAX_FILES || files.reduce((sum, { content }) => sum + content.size + 512, 0) > MAX_BYTES) {
    throw new Error("There is too much for one zip file. Delete some answers first.");
  }
  const parts = [], directory = [];
  let offset = 0;
  for (const { path, content, date } of files) {
    const name = new TextEncoder().encode(path), crc = crc32(new Uint8Array(await content.arrayBuffer()));
    const entry = [...short(VERSION), ...long(0), ...dosTime(date), ...long(crc), ...long(content.size), ...long(content.size), ...long(name.length)];
    const header = Uint8Array.of(...long(0x04034b50), ...entry, ...name);
    directory.push(Uint8Array.of(...long(0x02014b50), ...short(VERSION), ...entry, ...new Uint8Array(10), ...long(offset), ...name));
    parts.push(header, content);
    offset += header.length + content.size;
  }
  const listing = new Blob(directory), count = short(files.length);
  return new Blob([...parts, listing, Uint8Array.of(...long(0x06054b50), ...long(0), ...count, ...count, ...long(listing.size), ...long(offset), 0, 0)]);
}
