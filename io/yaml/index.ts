/**
 * The one reader of YAML and JSON. It is built on js-yaml 4, which like kubectl's parser lets the lines of a bracketed
 * or quoted value have any indentation. js-yaml 5 and the `yaml` package follow the specification and refuse such files.
 */
import { DEFAULT_SCHEMA, dump, loadAll, type Schema, type State, Type, YAMLException } from 'js-yaml';
import { InputError } from '../../model/errors';
import { isObject } from '../../model/json';
import { duplicateKey, explain, type SyntaxProblem, tooManyAliases, UNRENDERED } from './errors';
import { jsonLineFinder, type JsonStream, parseJsonStream } from './json';
import { LIMITS, MEGABYTE, refuseOversized, TOO_DEEP } from './limits';
import { countLines, type Field, lineFinder, PARSER_DEPTH } from './lines';
import { KUBERNETES_SCHEMA } from './schemas';

export { UNRENDERED } from './errors';
export { LIMITS, MEGABYTE } from './limits';
export type { Field } from './lines';

export interface YamlDocument {
  readonly value: unknown;
  /** The line of a field, or of the nearest parent that exists. */
  readonly line: (field?: Field) => number;
}

export interface YamlOptions {
  /**
   * Lets the last of two equal keys win, as kubectl and Helm do.
   * @default false - a repeated key is refused, since it usually hides a mistake such as a forgotten `---`
   */
  readonly duplicateKeys?: boolean;
  /** @default - values mean what they mean to Kubernetes */
  readonly schema?: Schema;
  /** @default 16 */
  readonly aliasMegabytes?: number;
}

interface Source extends Required<YamlOptions> {
  readonly text: string;
  readonly file: string;
}

/** What a value costs in memory, roughly, apart from its text. */
const VALUE_BYTES = 16;

function errorAt({ text, file }: Source, { offset, cause }: SyntaxProblem): InputError {
  return new InputError(`${file}:${1 + countLines(text, 0, offset)}: ${cause}`);
}

/** Gives a check that refuses aliases which make a cycle, or which grow too large or too deep when written out. */
function aliasCheck({ text, file, aliasMegabytes }: Source): (document: YamlDocument) => void {
  let bytesLeft = text.length + aliasMegabytes * MEGABYTE;
  return ({ value: root, line }) => {
    const [seen, parents] = [new Set<object>(), new Set<object>()];
    const field: (string | number)[] = [];
    const refuse = (cause: string): never => {
      throw new InputError(`${file}:${line(field)}: ${cause}`);
    };
    const visit = (value: unknown, isCopy: boolean): void => {
      bytesLeft -=
        (isCopy ? VALUE_BYTES + String(field.at(-1)).length : 0) + (typeof value === 'string' ? value.length : 0);
      if (bytesLeft < 0) refuse(tooManyAliases(aliasMegabytes));
      if (typeof value !== 'object' || value === null) return;
      if (parents.has(value)) refuse('this alias refers to a value that contains it');
      if (parents.add(value).size > LIMITS.depth) refuse(TOO_DEEP);
      const copied = seen.has(value);
      seen.add(value);
      for (const [key, item] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
        field.push(key);
        visit(item, copied);
        field.pop();
      }
      parents.delete(value);
    };
    visit(root, false);
  };
}

function yamlDocuments(source: Source): YamlDocument[] {
  const { text, schema, duplicateKeys, aliasMegabytes } = source;
  const documents: YamlDocument[] = [];
  const checkAliases = aliasCheck(source);
  let [depth, start, firstLine, hasAliases] = [0, 0, 1, false];
  const listener = (event: string, state: State): void => {
    if (event === 'open') {
      if (depth++ === 0) [start, firstLine, hasAliases] = [state.lineStart, state.line + 1, false];
      return;
    }
    const value: unknown = state.result;
    // An alias is the only node that has a value and no kind.
    if (!state.kind && value !== null) hasAliases = true;
    // `{{ x }}` parses as a map whose key is a map, which kubectl refuses too.
    if (isObject(value) && Object.hasOwn(value, '[object Object]')) {
      throw errorAt(source, { offset: Math.max(start, text.lastIndexOf('{{', state.position)), cause: UNRENDERED });
    }
    if (--depth > 0 || value === null) return;
    const document = { value, line: lineFinder(text.slice(start, state.position), firstLine, schema) };
    if (hasAliases) checkAliases(document);
    documents.push(document);
  };
  const maxTotalMergeKeys = (aliasMegabytes * MEGABYTE) / VALUE_BYTES;
  const options = { schema, listener, json: duplicateKeys, maxDepth: PARSER_DEPTH, maxTotalMergeKeys };
  try {
    loadAll(text, null, options);
  } catch (error) {
    throw error instanceof YAMLException ? errorAt(source, explain(error, text, aliasMegabytes)) : error;
  }
  return documents;
}

function jsonDocuments(source: Source, { values, duplicate }: JsonStream): YamlDocument[] {
  const { text, duplicateKeys } = source;
  if (duplicate && !duplicateKeys) throw errorAt(source, { ...duplicate, cause: duplicateKey(duplicate.key) });
  let [counted, firstLine] = [0, 1];
  return values.map(({ value, start }) => {
    firstLine += countLines(text, counted, start);
    counted = start;
    return { value, line: jsonLineFinder(text, start, firstLine) };
  });
}

/** Schemas read JSON alike, but for a number with a fraction, an exponent or many digits, and minus zero. */
const UNUSUAL_NUMBER = /[:,[]\s*(?:-0|-?(?:\d+[.eE]|\d{16}))/;

/** Every document of a YAML or JSON text that is not empty. An `InputError` names `file` and the line. */
export function parseYaml(content: string, file: string, options: YamlOptions = {}): YamlDocument[] {
  const { duplicateKeys = false, schema = KUBERNETES_SCHEMA, aliasMegabytes = LIMITS.aliasMegabytes } = options;
  refuseOversized(content, file);
  // Joining files with `cat` leaves their byte order marks at the start of a line.
  const text = content
    .replaceAll('\r\n', '\n')
    .replaceAll('\r', '\n')
    .replace(/^\uFEFF/gm, '');
  const source = { text, file, duplicateKeys, schema, aliasMegabytes };
  const json = schema === KUBERNETES_SCHEMA || !UNUSUAL_NUMBER.test(text) ? parseJsonStream(text) : undefined;
  return json ? jsonDocuments(source, json) : yamlDocuments(source);
}

/** Quotes all text that starts like a number, such as `1_000`, whatever this version of YAML makes of it. */
const WRITING_SCHEMA = DEFAULT_SCHEMA.extend({
  implicit: [
    new Type('!number', { kind: 'scalar', resolve: (source: string) => /^[-+]?\d[\da-fA-Fox]*_/.test(source) }),
  ],
});

/** One YAML document that Kubernetes reads back as `value`. Keys that hold `undefined` are left out. */
export function formatYaml(value: unknown): string {
  return dump(value, { schema: WRITING_SCHEMA, noRefs: true, lineWidth: -1, skipInvalid: true });
}
