/** JSON, and JSON values one after another as `jq` prints them. Like kubectl, we leave these to the JSON parser. */
import { isList, isObject } from '../../model/json';
import { LIMITS } from './limits';
import type { Field } from './lines';

export interface JsonStream {
  readonly values: readonly { readonly value: unknown; readonly start: number }[];
  /** The first key that is repeated in its object, which `JSON.parse` lets pass. */
  readonly duplicate?: { readonly offset: number; readonly key: string };
}

function endOfString(text: string, opening: number): number {
  for (let end = text.indexOf('"', opening + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}

/** Finds where each top-level value ends. */
function scan(text: string): Pick<JsonStream, 'duplicate'> & { readonly ends: number[] } {
  const ends: number[] = [];
  // For each depth, where the object began that last had each key. This spares every object a set of its own.
  const holders: Map<string, number>[] = [];
  const open: number[] = [];
  let stringStart = 0;
  let stringEnd = 0;
  let duplicate;
  for (let offset = 0; offset < text.length; offset++) {
    const mark = text[offset];
    if (mark === '"') {
      stringStart = offset + 1;
      offset = stringEnd = endOfString(text, offset);
    } else if (mark === ':') {
      const key = text.slice(stringStart, stringEnd);
      const object = open[open.length - 1] ?? -1;
      const holderOf = (holders[open.length] ??= new Map());
      if (holderOf.get(key) === object) duplicate ??= { offset, key };
      holderOf.set(key, object);
      stringStart = stringEnd;
    } else if (mark === '{' || mark === '[') {
      // The YAML parser refuses this depth too, and says where.
      if (open.push(offset) > LIMITS.depth) return { ends: [] };
    } else if (mark === '}' || mark === ']') {
      open.pop();
      if (open.length === 0) ends.push(offset + 1);
    }
  }
  return { ends, duplicate };
}

/** How many keys all the objects in a value have. For one that is nested too deep, it is `Infinity`. */
function countKeys(value: unknown, depth = 1): number {
  if (typeof value !== 'object' || value === null) return 0;
  if (depth > LIMITS.depth) return Infinity;
  let count = 0;
  if (isList(value)) for (const item of value) count += countKeys(item, depth + 1);
  else if (isObject(value)) for (const key in value) count += 1 + countKeys(value[key], depth + 1);
  return count;
}

/** Counts each colon after a quote that is not plainly escaped. Every key has one, so the count is never too low. */
function mostKeysIn(text: string): number {
  const endOfKey = /"(?<![^\\]\\")\s*:/g;
  let count = 0;
  while (endOfKey.test(text)) count++;
  return count;
}

/** Most texts are one value that has as many keys as the text. None is then repeated, and there is nothing to scan for. */
function onlyValue(text: string): JsonStream | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return countKeys(value) === mostKeysIn(text) ? { values: [{ value, start: text.search(/\S/) }] } : undefined;
  } catch {
    return undefined;
  }
}

/** Gives undefined if the text is not JSON. YAML in flow style starts with the same characters. */
export function parseJsonStream(text: string): JsonStream | undefined {
  return /^\s*[{[]/.test(text) ? (onlyValue(text) ?? scannedValues(text)) : undefined;
}

function scannedValues(text: string): JsonStream | undefined {
  const { ends, duplicate } = scan(text);
  if (text.slice(ends.at(-1)).trim() !== '') return undefined;
  try {
    const values = ends.map((end, index) => {
      const from = ends[index - 1] ?? 0;
      const start = from + text.slice(from, end).search(/\S/);
      const value: unknown = JSON.parse(text.slice(start, end));
      return { value, start };
    });
    return { values, duplicate };
  } catch {
    return undefined;
  }
}

/** Where a member or an item begins. `line` counts from 0, and `offset` lies just before its value. */
interface Entry {
  readonly offset: number;
  readonly line: number;
}

/** The members or items of the object or array that follows `parent.offset`. Any other value has none. */
function entriesOf(text: string, parent: Entry): Map<string | number, Entry> {
  const entries = new Map<string | number, Entry>();
  let [depth, line, isArray, expectsEntry] = [0, parent.line, false, false];
  for (let offset = parent.offset; offset < text.length; offset++) {
    const mark = text.charAt(offset);
    if (mark === '\n') line++;
    if (mark <= ' ' || mark === ':') continue;
    const opens = mark === '{' || mark === '[';
    const closes = mark === '}' || mark === ']';
    if (depth === 0 && !opens) break;
    const end = mark === '"' ? endOfString(text, offset) : offset;
    if (expectsEntry && !closes) {
      const key = isArray ? entries.size : String(JSON.parse(text.slice(offset, end + 1)));
      entries.set(key, { offset: isArray ? offset : end + 1, line });
    }
    expectsEntry = depth === 0 || (depth === 1 && mark === ',');
    if (depth === 0) isArray = mark === '[';
    if (opens) depth++;
    if (closes && --depth === 0) break;
    offset = end;
  }
  return entries;
}

/** For the JSON value at `start`: the line of a field, or of the nearest parent that exists. It builds no second copy. */
export function jsonLineFinder(text: string, start: number, firstLine: number): (field?: Field) => number {
  let known: Map<number, ReadonlyMap<string | number, Entry>> | undefined;
  let isOneLine: boolean | undefined;
  return (field = []) => {
    // Programs mostly write JSON on one line.
    isOneLine ??= [-1, text.length - 1].includes(text.indexOf('\n', start));
    if (isOneLine) return firstLine;
    known ??= new Map();
    let entry: Entry = { offset: start, line: 0 };
    for (const key of field) {
      const entries = known.get(entry.offset) ?? entriesOf(text, entry);
      known.set(entry.offset, entries);
      const next = entries.get(key);
      if (!next) break;
      entry = next;
    }
    return firstLine + entry.line;
  };
}
