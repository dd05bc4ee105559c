/** Reads a YAML file that a person wrote against a zod schema, and reports each mistake with its line. */
import * as z from 'zod';
import { InputError } from '../model/errors';
import { at, isObject, objectAt } from '../model/json';
import { suggestion } from '../model/text';
import { readText } from './text-file';
import { parseYaml, type YamlDocument } from './yaml';
import { AmbiguousNumber, SETTINGS_SCHEMA } from './yaml/schemas';

export const SETTINGS_MEGABYTES = 1;
const ALIAS_MEGABYTES = 2;
const MOST_VALUES = 200_000;
/** Finding the nearest known name is too slow to do for thousands of mistakes. */
const FAULTS_SHOWN = 20;

type Path = readonly PropertyKey[];

/** A setting that is wrong, and a message that says what to do. */
export interface Mistake {
  readonly path: Path;
  readonly message: string;
}

export interface SettingsFile<T> {
  readonly value: T;
  /** The line of the key or item at `path`, or of the nearest parent that exists. */
  lineOf(path: Path): number;
  /** An error about the setting at `path`, for faults that the schema cannot see. */
  errorAt(path: Path, message: string): InputError;
  /** The file, line and setting, as a message starts. */
  locate(path: Path): string;
  /** Throws one error for all of these mistakes, if there are any. It reads no more of them than it shows. */
  refuse(...mistakes: Iterable<Mistake>[]): void;
}

/** The keys that a JSON Schema allows at `path`. */
function knownKeys(schema: unknown, path: Path): string[] {
  const options = (node: unknown): unknown[] => [node, ...['anyOf', 'oneOf'].flatMap((key) => at(node, key) ?? [])];
  let nodes = options(schema);
  for (const key of path) {
    nodes = nodes.flatMap((node) =>
      options(at(node, 'properties', String(key)) ?? at(node, 'items') ?? at(node, 'additionalProperties')),
    );
  }
  return [...new Set(nodes.flatMap((node) => Object.keys(objectAt(node, 'properties'))))];
}

/** Where a key belongs that was indented one level too little or too much. */
function misplaced(key: string, schema: unknown, path: Path): string | undefined {
  const below = knownKeys(schema, path).map((section) => [...path, section]);
  const places = [...below, ...(path.length > 0 ? [path.slice(0, -1)] : [])]
    .filter((place) => knownKeys(schema, place).includes(key))
    .map((place) => `"${[...place, key].map(String).join('.')}"`);
  return places.length > 0 ? `did you mean ${places.join(' or ')}?` : undefined;
}

function explain(issue: z.core.$ZodIssue, schema: z.ZodType): [Path, string][] {
  if (issue.code === 'unrecognized_keys') {
    const json = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
    const known = knownKeys(json, issue.path);
    return issue.keys
      .slice(0, FAULTS_SHOWN + 1)
      .map((key) => [
        [...issue.path, key],
        `unknown key; ${misplaced(key, json, issue.path) ?? suggestion(key, known)}`,
      ]);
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

/** The file's one document. A number that would lose digits, such as the version `1.10`, is refused. */
function onlyDocument(text: string, file: string): YamlDocument {
  const [document, second] = parseYaml(text, file, { schema: SETTINGS_SCHEMA, aliasMegabytes: ALIAS_MEGABYTES });
  if (!document) throw new InputError(`${file}:1: the file is empty`);
  if (second) throw new InputError(`${file}:${second.line()}: a second YAML document; this file holds one`);
  let count = 0;
  const field: (string | number)[] = [];
  const visit = (value: unknown): void => {
    if (++count > MOST_VALUES) throw new InputError(`${file}:1: over the limit of ${MOST_VALUES} values`);
    if (value instanceof AmbiguousNumber) {
      const { source } = value;
      const cause = `${source} would be read as the number ${Number(source)}; quote it ("${source}") if it is text`;
      throw new InputError(`${file}:${document.line(field)}: ${cause}`);
    }
    if (Array.isArray(value)) value.forEach(visitAt);
    else if (isObject(value)) for (const key in value) visitAt(value[key], key);
  };
  const visitAt = (item: unknown, key: string | number): void => {
    field.push(key);
    visit(item);
    field.pop();
  };
  visit(document.value);
  return document;
}

export function parseSettings<T>(schema: z.ZodType<T>, text: string, file: string): SettingsFile<T> {
  const { value: data, line } = onlyDocument(text, file);
  const lineOf = (path: Path): number => line(path.filter((key) => typeof key !== 'symbol'));
  const locate = (path: Path): string =>
    [`${file}:${lineOf(path)}`, ...(path.length > 0 ? [path.map(String).join('.')] : [])].join(': ');
  const report = (lists: Iterable<Mistake>[]): string => {
    const lines: string[] = [];
    for (const list of lists) {
      for (const { path, message } of list) {
        if (lines.length === FAULTS_SHOWN)
          return `${lines.join('\n')}\n${file}: there are more faults; correct these first`;
        lines.push(`${locate(path)}: ${message}`);
      }
    }
    return lines.join('\n');
  };
  const result = validate(schema, data, file);
  if (!result.success) {
    const faults = result.error.issues.slice(0, FAULTS_SHOWN + 1).flatMap((issue) => explain(issue, schema));
    throw new InputError(report([faults.map(([path, message]) => ({ path, message }))]));
  }
  return {
    value: result.data,
    lineOf,
    locate,
    errorAt: (path, message) => new InputError(`${locate(path)}: ${message}`),
    refuse: (...mistakes) => {
      const message = report(mistakes);
      if (message) throw new InputError(message);
    },
  };
}

export function readSettings<T>(schema: z.ZodType<T>, file: string): SettingsFile<T> {
  return parseSettings(schema, readText(file, SETTINGS_MEGABYTES), file);
}
