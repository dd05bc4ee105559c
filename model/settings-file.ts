/** Reads a YAML file that a person wrote against a zod schema, and reports each fault with its line. */
import {
  type Document,
  isCollection,
  isMap,
  isNode,
  isScalar,
  LineCounter,
  parseAllDocuments,
  parseDocument,
  visit,
} from 'yaml';
import * as z from 'zod';
import { InputError, messageOf } from './errors';
import { at, objectAt } from './json';
import { readText, suggestion } from './text';
import { UNRENDERED, usualCause } from './yaml-causes';

const LIMITS = { megabytes: 1, depth: 64, aliases: 10_000 };

type Path = readonly PropertyKey[];

export interface SettingsFile<T> {
  readonly value: T;
  /** The line of the key or item at `path`, or of the nearest parent that exists. */
  lineOf(path: Path): number;
  /** An error about the setting at `path`, for faults that the schema cannot see. */
  errorAt(path: Path, message: string): InputError;
}

/** A whole number, which may be quoted. */
export function whole(schema: z.ZodInt): z.ZodType<number, number | string> {
  return z.preprocess(
    (value: number | string) => (typeof value === 'string' && /^[1-9]\d*$/.test(value) ? Number(value) : value),
    schema,
  );
}

export const portSchema = whole(z.int('expected a port from 1 to 65535').min(1).max(65535));

/** A file's `version`, which may be quoted. A newer one is refused by name. */
export function formatVersion<const Known extends number>(known: Known): z.ZodType<Known, Known> {
  const error = ({ input }: { input?: unknown }): string =>
    Number(input) > known
      ? `this release reads format version ${known}, so upgrade cdktf-underlay`
      : `expected ${known}`;
  return z.preprocess((value: Known) => (String(value) === String(known) ? known : value), z.literal(known, { error }));
}

function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = isNode(node) ? (node.range?.[0] ?? 0) : 0;
  for (const key of path) {
    if (!isCollection(node)) break;
    const pair = isMap(node) && node.items.find((item) => isScalar(item.key) && String(item.key.value) === key);
    node = pair ? pair.value : node.get(key, true);
    const marker = pair ? pair.key : node;
    if (isNode(marker)) offset = marker.range?.[0] ?? offset;
  }
  return offset;
}

function onlyDocument(text: string, lineCounter: LineCounter, where: (offset: number) => string): Document {
  const documents = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false, stringKeys: true });
  const [fault] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (fault) {
    const [offset] = fault.pos;
    const line = text.slice(text.lastIndexOf('\n', offset) + 1).split('\n', 1)[0] ?? '';
    if (fault.code === 'DUPLICATE_KEY') {
      throw new InputError(`${where(offset)}: duplicate key "${line.trim().split(':', 1)[0]}"; keep one`);
    }
    const usual = usualCause(text, offset) ?? { offset, cause: line.includes('{{') ? UNRENDERED : fault.message };
    throw new InputError(`${where(usual.offset)}: ${usual.cause}`);
  }
  const [first, second] = documents.filter(({ contents }) => !isScalar(contents) || contents.value !== null);
  if (second) throw new InputError(`${where(second.range[0])}: a second YAML document; this file holds one`);
  const document = first ?? parseDocument('');
  visit(document, (_, node, parents) => {
    if (!isNode(node)) return;
    const refuse = (cause: string): never => {
      throw new InputError(`${where(node.range?.[0] ?? 0)}: ${cause}`);
    };
    if (parents.length > 2 * LIMITS.depth) refuse(`nested more than ${LIMITS.depth} levels deep`);
    if (isScalar(node) && typeof node.value === 'number' && !readsBack(node.source ?? '', node.value)) {
      refuse(`${node.source} would be read as the number ${node.value}; quote it ("${node.source}") if it is text`);
    }
  });
  return document;
}

/** False for `1.10`, `010` or an id too long for a number: text that a number would silently change. */
function readsBack(source: string, value: number): boolean {
  return Number.isFinite(value) && [String(value), `${value}.0`].includes(source.replace(/^\+/, ''));
}

function knownKeys(schema: z.ZodType, path: Path): string[] {
  const options = (node: unknown): unknown[] => [node, ...['anyOf', 'oneOf'].flatMap((key) => at(node, key) ?? [])];
  let nodes = options(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }));
  for (const key of path) {
    nodes = nodes.flatMap((node) =>
      options(at(node, 'properties', String(key)) ?? at(node, 'items') ?? at(node, 'additionalProperties')),
    );
  }
  return [...new Set(nodes.flatMap((node) => Object.keys(objectAt(node, 'properties'))))];
}

function explain(issue: z.core.$ZodIssue, schema: z.ZodType): [Path, string][] {
  if (issue.code === 'unrecognized_keys') {
    const known = knownKeys(schema, issue.path);
    return issue.keys.map((key) => [[...issue.path, key], `unknown key; ${suggestion(key, known)}`]);
  }
  if (issue.code === 'custom' || issue.code === 'invalid_union') return [[issue.path, issue.message]];
  if (issue.code === 'invalid_key') return [[issue.path, issue.issues[0]?.message ?? issue.message]];
  if (issue.input === undefined) return [[issue.path, 'missing; it is required']];
  if (issue.input === null) return [[issue.path, 'has no value; give it one, or remove the key']];
  if (issue.code === 'invalid_value' && typeof issue.input === 'string' && typeof issue.values[0] === 'string') {
    return [[issue.path, `found "${issue.input}"; ${suggestion(issue.input, issue.values.map(String))}`]];
  }
  const found = typeof issue.input === 'object' && issue.input ? '' : `found ${JSON.stringify(issue.input)}; `;
  const quote = issue.code === 'invalid_type' && issue.expected === 'string' && typeof issue.input === 'number';
  return [[issue.path, found + (quote ? 'put it in quotes' : issue.message.replace(/^Invalid input: /, ''))]];
}

export function parseSettings<T>(schema: z.ZodType<T>, source: string, file: string): SettingsFile<T> {
  const text = source.replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => Math.max(1, lineCounter.linePos(offset).line);
  let document: Document;
  let data: unknown;
  try {
    document = onlyDocument(text, lineCounter, (offset) => `${file}:${lineAt(offset)}`);
    data = document.toJS({ maxAliasCount: LIMITS.aliases });
    // An alias to its own parent makes a cycle.
    JSON.stringify(data);
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(`${file}:1: ${messageOf(error).split('\n')[0]}`);
  }
  if (data === null) throw new InputError(`${file}:1: the file is empty`);

  const lineOf = (path: Path): number => lineAt(offsetOf(document, path));
  const describe = (path: Path, message: string): string =>
    [`${file}:${lineOf(path)}`, ...(path.length > 0 ? [path.map(String).join('.')] : []), message].join(': ');
  // Compiling a parser does not pay for one file.
  const result = schema.safeParse(data, { reportInput: true, jitless: true });
  if (!result.success) {
    const faults = result.error.issues.flatMap((issue) => explain(issue, schema));
    throw new InputError(faults.map(([path, message]) => describe(path, message)).join('\n'));
  }
  return { value: result.data, lineOf, errorAt: (path, message) => new InputError(describe(path, message)) };
}

export function readSettings<T>(schema: z.ZodType<T>, file: string): SettingsFile<T> {
  return parseSettings(schema, readText(file, LIMITS.megabytes), file);
}
