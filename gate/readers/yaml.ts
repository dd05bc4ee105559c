/** YAML as Kubernetes and Helm read it: version 1.1, but with no dates and no base-60 numbers. */
import {
  boolYaml11Tag,
  constructFromEvents,
  CORE_SCHEMA,
  defineScalarTag,
  type Event,
  EVENT_ID,
  floatCoreTag,
  getScalarValue,
  intCoreTag,
  intYaml11Tag,
  mergeTag,
  NOT_RESOLVED,
  parseEvents,
  YAMLException,
} from 'js-yaml';
import { InputError } from '../../model/errors';
import { usualCause } from '../../model/yaml-causes';
import { LIMITS, MEGABYTE, refuseTooMany } from './limits';

export type Field = readonly (string | number)[];

export interface Document {
  readonly value: unknown;
  /** The line of a field, or of the nearest parent that exists. */
  readonly line: (field?: Field) => number;
}

/** A stretch of a file that parses by itself. */
export interface Part {
  readonly text: string;
  readonly firstLine: number;
}

const integer = defineScalarTag(intYaml11Tag.tagName, {
  ...intYaml11Tag,
  resolve: (source, explicit, name) => {
    if (source.includes(':')) return NOT_RESOLVED;
    const value = intYaml11Tag.resolve(source, explicit, name);
    return value === NOT_RESOLVED ? intCoreTag.resolve(source, explicit, name) : value;
  },
});
const keptAsText = ['binary', 'timestamp'].map((name) =>
  defineScalarTag(`tag:yaml.org,2002:${name}`, { resolve: (source) => source, identify: () => false }),
);
const schema = CORE_SCHEMA.withTags(boolYaml11Tag, integer, floatCoreTag, mergeTag, keptAsText);

export function countLines(text: string, from: number, to: number): number {
  let count = 0;
  for (let index = from; index < to; index++) if (text.charCodeAt(index) === 10) count++;
  return count;
}

/** Refuses aliases that make a cycle, or that grow too large or too deep. Gives the bytes that they add. */
function weighAliases(events: readonly Event[], text: string, allowance: number): number {
  const VALUE_BYTES = 16;
  type Weight = { bytes: number; depth: number };
  const anchors = new Map<string, Weight>();
  const open: Weight[] = [];
  let added = 0;
  const addToParent = ({ bytes, depth }: Weight): void => {
    const parent = open.at(-1);
    if (parent) Object.assign(parent, { bytes: parent.bytes + bytes, depth: Math.max(parent.depth, depth + 1) });
  };
  for (const event of events) {
    if (event.type === EVENT_ID.DOCUMENT) open.push({ bytes: 0, depth: 0 });
    else if (event.type === EVENT_ID.POP) addToParent(open.pop() ?? { bytes: 0, depth: 0 });
    else if (event.type === EVENT_ID.ALIAS) {
      const target = anchors.get(text.slice(event.anchorStart, event.anchorEnd));
      if (!target) continue;
      const refuse = (cause: string): never => YAMLException.throwAt(text, event.anchorStart, cause);
      added += target.bytes;
      if (open.includes(target)) refuse('this alias refers to a value that contains it');
      if (added > allowance) refuse(`aliases expand to more than the limit of ${LIMITS.aliasMegabytes} MB`);
      if (open.length + target.depth > LIMITS.depth) refuse(`nested more than ${LIMITS.depth} levels deep`);
      addToParent(target);
    } else {
      const scalar = event.type === EVENT_ID.SCALAR;
      const weight = { bytes: VALUE_BYTES + (scalar ? event.valueEnd - event.valueStart : 0), depth: 0 };
      if (event.anchorStart >= 0) anchors.set(text.slice(event.anchorStart, event.anchorEnd), weight);
      if (scalar) addToParent(weight);
      else open.push(weight);
    }
  }
  return added;
}

interface Position {
  readonly offset: number;
  readonly children?: Map<string | number, Position>;
}

/** The offset of every key and item, for each document. */
function positionsIn(text: string): Position[] {
  refuseTooMany('values in one YAML document', text, '');
  const events = parseEvents(text, { maxDepth: LIMITS.depth + 1 });
  let next = 0;
  const read = (keyOffset?: number): Position => {
    const event = events[next++];
    if (event?.type === EVENT_ID.SCALAR) return { offset: keyOffset ?? event.valueStart };
    if (event?.type === EVENT_ID.ALIAS) return { offset: keyOffset ?? event.anchorStart };
    if (!event || event.type === EVENT_ID.POP) return { offset: 0 };
    const children = new Map<string | number, Position>();
    for (let key = events[next]; key && key.type !== EVENT_ID.POP; key = events[next]) {
      const child = read();
      if (event.type !== EVENT_ID.MAPPING) children.set(children.size, child);
      else children.set(key.type === EVENT_ID.SCALAR ? getScalarValue(text, key) : '', read(child.offset));
    }
    next++;
    if (event.type === EVENT_ID.DOCUMENT) return children.get(0) ?? { offset: 0 };
    return { offset: keyOffset ?? event.start, children };
  };
  const documents: Position[] = [];
  while (next < events.length) documents.push(read());
  return documents;
}

/** Finds lines by parsing the part again, the first time that one is asked for. */
export function lineFinder({ text, firstLine }: Part, document = 0): Document['line'] {
  let known: { root?: Position; breaks: number[] } | undefined;
  const survey = (): { root?: Position; breaks: number[] } => {
    const breaks = Array.from(text.matchAll(/\n/g), ({ index }) => index);
    try {
      return { root: positionsIn(text)[document], breaks };
    } catch {
      // JSON may hold characters that YAML may not, and more values.
      return { breaks };
    }
  };
  return (field = []) => {
    known ??= survey();
    let position = known.root;
    for (const key of field) {
      const child = position?.children?.get(key);
      if (!child) break;
      position = child;
    }
    let [low, high] = [0, known.breaks.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((known.breaks[middle] ?? 0) < (position?.offset ?? 0)) low = middle + 1;
      else high = middle;
    }
    return firstLine + low;
  };
}

/** The parser's events are large, so a file is never parsed whole. */
function* partsOf(text: string): Generator<Part> {
  let [start, firstLine] = [0, 1];
  for (const { index } of text.matchAll(/(?<![^\n])(?:%.*\n){0,8}---(?=\s|$)/g)) {
    yield { text: text.slice(start, index), firstLine };
    firstLine += countLines(text, start, index);
    start = index;
  }
  yield { text: text.slice(start), firstLine };
}

/** Says what is wrong without quoting the line, which may hold a secret. */
function explain({ reason, mark }: YAMLException, { text, firstLine }: Part, file: string): InputError {
  const at = (offset: number, cause: string): InputError =>
    new InputError(`${file}:${firstLine + countLines(text, 0, offset)}: ${cause}`);
  const offset = mark?.position ?? 0;
  if (reason.startsWith('duplicated')) {
    return at(offset, `duplicate key "${/^["']?([\w./-]{0,100})/.exec(text.slice(offset))?.[1]}"; keep one`);
  }
  if (reason.includes('maxDepth')) return at(offset, `nested more than ${LIMITS.depth} levels deep`);
  // `{{ x }}` parses as a map in a key, which is refused with no position.
  const usual = usualCause(text, reason.includes('complex keys') ? text.length : offset);
  if (usual) return at(usual.offset, usual.cause);
  // An unquoted password that starts with one of these marks is read as a name, which the parser would repeat.
  if (/\btag\b|^unidentified alias/.test(reason)) {
    return at(offset, 'an unknown tag or alias; put a value that starts with "!" or "*" in quotes');
  }
  return at(offset, reason.slice(0, 200));
}

interface Parsing {
  readonly file: string;
  readonly duplicateKeys: boolean;
  /** The bytes that aliases may still add. */
  allowance: number;
}

function parsePart(part: Part, parsing: Parsing): Document[] {
  const { file, duplicateKeys } = parsing;
  refuseTooMany('values in one YAML document', part.text, `${file}:${part.firstLine}`);
  try {
    const events = parseEvents(part.text, { maxDepth: LIMITS.depth });
    if (events.some(({ type }) => type === EVENT_ID.ALIAS)) {
      parsing.allowance -= weighAliases(events, part.text, parsing.allowance);
    }
    const options = { source: part.text, schema, json: duplicateKeys, maxTotalMergeKeys: -1 };
    return constructFromEvents(events, options).flatMap((value, index) =>
      value === null ? [] : [{ value, line: lineFinder(part, index) }],
    );
  } catch (error) {
    throw error instanceof YAMLException ? explain(error, part, file) : error;
  }
}

/** Starting the parser costs as much as a small document, so neighbours are parsed together, up to this size. */
const BATCH_BYTES = 64 * 1024;

function* batchesOf(parts: Iterable<Part>): Generator<Part[]> {
  let [batch, bytes]: [Part[], number] = [[], 0];
  for (const part of parts) {
    if (bytes + part.text.length > BATCH_BYTES) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(part);
    bytes += part.text.length;
  }
  yield batch;
}

/** Errors and lines come from parsing the parts one by one, which only they ask for. */
function parseBatch(batch: readonly Part[], parsing: Parsing): Document[] {
  if (batch.length <= 1) return batch.flatMap((part) => parsePart(part, parsing));
  const again = { ...parsing };
  let apart: Document[] | undefined;
  const oneByOne = (): Document[] => (apart ??= batch.flatMap((part) => parsePart(part, again)));
  try {
    const together = parsePart({ text: batch.map(({ text }) => text).join(''), firstLine: 1 }, parsing);
    return together.map(({ value }, index) => ({ value, line: (field) => oneByOne()[index]?.line(field) ?? 1 }));
  } catch {
    return oneByOne();
  }
}

/** Every document that is not empty. */
export function parseYaml(text: string, file: string, duplicateKeys: boolean): Document[] {
  const parsing = { file, duplicateKeys, allowance: LIMITS.aliasMegabytes * MEGABYTE };
  return Array.from(batchesOf(partsOf(text)), (batch) => parseBatch(batch, parsing)).flat();
}
