/** Reads a YAML file that a person wrote against a zod schema, and reports each fault with its line. */
import { type Document, isCollection, isMap, isNode, isScalar, LineCounter } from 'yaml';
import * as z from 'zod';
import { InputError, messageOf } from './errors';
import { at, objectAt } from './json';
import { onlyDocument } from './settings-yaml';
import { readText, suggestion } from './text';

export const SETTINGS_MEGABYTES = 1;
/** Finding a fault's line, and the nearest known name, is too slow to do for thousands. */
const FAULTS_SHOWN = 20;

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
    return issue.keys
      .slice(0, FAULTS_SHOWN + 1)
      .map((key) => [[...issue.path, key], `unknown key; ${suggestion(key, known)}`]);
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

function validate<T>(schema: z.ZodType<T>, data: unknown, file: string): z.ZodSafeParseResult<T> {
  try {
    // Compiling a parser does not pay for one file.
    return schema.safeParse(data, { reportInput: true, jitless: true });
  } catch (error) {
    // zod passes a list's faults as the arguments of one call.
    throw error instanceof RangeError
      ? new InputError(`${file}: too many faults to list; is it the right file?`)
      : error;
  }
}

export function parseSettings<T>(schema: z.ZodType<T>, source: string, file: string): SettingsFile<T> {
  const text = source.replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => Math.max(1, lineCounter.linePos(offset).line);
  let document: Document;
  let data: unknown;
  try {
    document = onlyDocument(text, lineCounter, (offset) => `${file}:${lineAt(offset)}`);
    data = document.toJS();
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(`${file}:1: ${messageOf(error).split('\n')[0]}`);
  }
  if (data === null) throw new InputError(`${file}:1: the file is empty`);

  const lineOf = (path: Path): number => lineAt(offsetOf(document, path));
  const describe = (path: Path, message: string): string =>
    [`${file}:${lineOf(path)}`, ...(path.length > 0 ? [path.map(String).join('.')] : []), message].join(': ');
  const result = validate(schema, data, file);
  if (!result.success) {
    const faults = result.error.issues.slice(0, FAULTS_SHOWN + 1).flatMap((issue) => explain(issue, schema));
    const shown = faults.slice(0, FAULTS_SHOWN).map(([path, message]) => describe(path, message));
    if (faults.length > FAULTS_SHOWN) shown.push(`${file}: there are more faults; mend these first`);
    throw new InputError(shown.join('\n'));
  }
  return { value: result.data, lineOf, errorAt: (path, message) => new InputError(describe(path, message)) };
}

export function readSettings<T>(schema: z.ZodType<T>, file: string): SettingsFile<T> {
  return parseSettings(schema, readText(file, SETTINGS_MEGABYTES), file);
}
