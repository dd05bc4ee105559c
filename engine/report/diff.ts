/** Two values as a YAML diff that may be shown to anyone. */
import { diffArrays } from 'diff';
import { printable } from '../../gate/reports/text';
import { shortHash } from '../../model/hash';
import { isList, isObject, type Json, textAt } from '../../model/json';

/** Wider than the gate's `plain-secret` rule, since hiding too much costs little. */
const SECRET =
  'pass(?:w|phrase|code|(?![a-z]))|pwd|token|secret|credential|(?:api|access|private|license|signing|encryption|master)[-_]?key|(?<!topology)key(?![a-z\\d])|dsn|authorization|cookie|webhook[-_]?url';
const SECRET_KEY = new RegExp(SECRET, 'i');
/** These name a Secret. */
const REFERENCE_KEY = /^(name|namespace|existing.*)$|(Name|Ref)$/;
const IN_TEXT = [
  /(?<=:\/\/)[^\s/]+(?=@)/g,
  new RegExp(`(?<=(?:${SECRET})[\\w-]{0,20}(?:["']? {0,4}=|["']:|: ) {0,4})\\S.*`, 'gi'),
  /\beyJ[\w-]{8,}\.[\w.-]+/g,
  /(?<=\b(?:Bearer|Basic) )\S{8,}/g,
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[^]*/g,
];

/** The hash lets the diff see that a hidden value changed, and is taken out before anything is shown. */
export const hide = (value: unknown): string => `(hidden~${shortHash(value)})`;
const HASH = /(?<=\(hidden)~[\da-f]{10}(?=\))/g;

function masked(value: Json | undefined, secret: boolean, parent = ''): Json | undefined {
  if (isList(value)) {
    const follows = (index: number): boolean =>
      /^--?[\w-]+$/.test(String(value[index - 1])) && SECRET_KEY.test(String(value[index - 1]));
    return value.map((item, index) => masked(item, secret || follows(index)) ?? null);
  }
  if (isObject(value)) {
    const isSecret = (key: string): boolean => {
      if (key === 'value') return secret || SECRET_KEY.test(textAt(value, 'name') ?? textAt(value, 'key') ?? '');
      // That of a reference, a selector or a toleration.
      if (key === 'key' && (REFERENCE_KEY.test(parent) || 'operator' in value || 'effect' in value)) return false;
      return !REFERENCE_KEY.test(key) && (secret || SECRET_KEY.test(key));
    };
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, masked(item, isSecret(key), key)]));
  }
  if (secret && (typeof value === 'string' || typeof value === 'number')) return hide(value);
  return typeof value === 'string'
    ? IN_TEXT.reduce((text, pattern) => text.replace(pattern, (found) => hide(found)), value)
    : value;
}

function linesOf(value: Json | undefined): string[] {
  if (isObject(value) && Object.keys(value).length === 0) return [];
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- It is large, and only a change needs it.
  const { stringify }: typeof import('yaml') = require('yaml');
  const options = { lineWidth: 0, sortMapEntries: true, aliasDuplicateObjects: false };
  return stringify(masked(value, false) ?? null, options)
    .trimEnd()
    .split('\n');
}

type Edit = readonly [mark: ' ' | '-' | '+', line: string];

/** Beyond this many edits, the search would be slow, so the two sides are shown as removed and added whole. */
const MOST_EDITS = 2000;

function editsOf(before: string[], after: string[]): Edit[] {
  const parts = diffArrays(before, after, { maxEditLength: MOST_EDITS }) ?? [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  return parts.flatMap(({ value, added, removed }) =>
    value.map((line): Edit => [added ? '+' : removed ? '-' : ' ', line]),
  );
}

const indentOf = (line: string): number => line.search(/\S|$/);

/**
 * An item that is added to a list of similar ones can be matched in several ways, most of which begin in the middle of
 * its neighbour. This moves each such run of lines up to where it begins with the least indentation.
 */
function aligned(edits: readonly Edit[]): Edit[] {
  const marks = edits.map(([mark]) => mark);
  const lineAt = (index: number): string => edits[index]?.[1] ?? '';
  for (let start = 0, end = 0; start < edits.length; start = end) {
    const mark = edits[start]?.[0] ?? ' ';
    while (edits[end]?.[0] === mark) end++;
    if (mark === ' ') continue;
    let best = 0;
    for (let by = 1; marks[start - by] === ' ' && lineAt(start - by) === lineAt(end - by); by++) {
      if (indentOf(lineAt(start - by)) < indentOf(lineAt(start - best))) best = by;
    }
    marks.fill(' ', start, end).fill(mark, start - best, end - best);
  }
  return edits.map(([, line], index) => [marks[index] ?? ' ', line]);
}

const LINE_LIMIT = 300;

/** The changed lines, each under the keys that lead to it. Every line starts with `+ `, `- ` or two spaces. */
export function yamlDiff(before: Json | undefined, after: Json | undefined): string[] {
  const shown: Edit[] = [];
  let parents: Edit[] = [];
  for (const edit of aligned(editsOf(linesOf(before), linesOf(after)))) {
    const [mark, line] = edit;
    if (line.trim() !== '') parents = parents.filter(([, parent]) => indentOf(parent) < indentOf(line));
    if (mark !== ' ') shown.push(...parents.splice(0), edit);
    else if (line.trim() !== '') parents.push(edit);
  }
  return shown.map(([mark, line]) => {
    const text = printable(line.replace(HASH, ''));
    return `${mark} ${text.length > LINE_LIMIT ? `${text.slice(0, LINE_LIMIT)}…` : text}`;
  });
}
