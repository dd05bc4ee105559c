import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { InputError, messageOf } from './errors';

/** Text from UTF-8, or from the UTF-16 that Windows tools write, without a byte order mark. */
export function decodeText(bytes: Uint8Array, file: string): string {
  const [first, second] = bytes;
  const little = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const big = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  const decoder = new TextDecoder(little ? 'utf-16le' : big ? 'utf-16be' : 'utf-8', { fatal: true });
  try {
    return decoder.decode(bytes);
  } catch {
    const lenient = new TextDecoder(decoder.encoding).decode(bytes);
    const line = lenient.slice(0, lenient.indexOf('\uFFFD')).split('\n').length;
    throw new InputError(`${file}:${line}: not valid ${decoder.encoding.toUpperCase()} text; save it as UTF-8`);
  }
}

const MEGABYTE = 1024 * 1024;

/** A pipe has no size to ask for, so reading stops once there is more than `limit`. */
function readUpTo(file: string, limit: number): Buffer {
  const bytes = Buffer.allocUnsafe(limit + 1);
  const descriptor = openSync(file, 'r');
  try {
    let size = 0;
    for (let read = 1; read > 0 && size <= limit; size += read) read = readSync(descriptor, bytes.subarray(size));
    return bytes.subarray(0, size);
  } finally {
    closeSync(descriptor);
  }
}

export function readText(file: string, limitMegabytes: number): string {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new InputError(`${file}: no such file`);
  if (stats.isDirectory() || stats.isCharacterDevice()) throw new InputError(`${file}: not a file`);
  let bytes: Buffer;
  try {
    bytes = readUpTo(file, limitMegabytes * MEGABYTE);
  } catch (error) {
    throw new InputError(`${file}: ${messageOf(error)}`);
  }
  if (bytes.length > limitMegabytes * MEGABYTE) throw new InputError(`${file}: over the limit of ${limitMegabytes} MB`);
  return decodeText(bytes, file);
}

/** Edits between two words, where swapping neighbours counts as one. */
function distance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  const cell = (i: number, j: number): number => rows[i]?.[j] ?? Infinity;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? cell(i - 2, j - 2) + 1 : Infinity;
      const replaced = cell(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      row.push(Math.min(cell(i - 1, j) + 1, cell(i, j - 1) + 1, replaced, swapped));
    }
  }
  return cell(a.length, b.length);
}

/** The end of a message about an unknown name: the nearest known one, else the choices. */
export function suggestion(word: string, known: readonly string[]): string {
  const [nearest] = known
    .map((name) => ({ name, edits: distance(word.slice(0, 100).toLowerCase(), name.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits);
  if (nearest && nearest.edits <= Math.max(2, word.length / 3)) return `did you mean "${nearest.name}"?`;
  return `choose from ${known.slice(0, 20).join(', ') || 'nothing'}${known.length > 20 ? ', …' : ''}`;
}

/** `1 flow`, `2 flows` */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
