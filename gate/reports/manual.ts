/** Where a rule is described. The manual is installed with the package, so a link to it needs no host. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { pathBelow } from '../../io/paths';
import { packagePath } from '../../model/package';

interface Entry {
  readonly file: string;
  readonly line: number;
  /** Of the section that holds it. */
  readonly heading: string;
  /** All lines of the file. */
  readonly lines: readonly string[];
}

/** The gate's rules have a heading each. Other findings have a table row or a list item, on the page of their command. */
const ENTRY = /^(?:### ([a-z\d-]+)$|\| `([a-z]+(?:-[a-z]+)+)` +\||- \*\*`([a-z-]+)`\*\*)/;
const REFERENCE = 'rules.md';

/** What a table row or a list item says, as Markdown on one line and with no link. */
function textFrom([first = '', ...rest]: readonly string[]): string {
  // A list item goes on for as long as its lines are indented.
  const end = rest.findIndex((line) => !line.startsWith('  '));
  const cells = [first, ...rest.slice(0, end)]
    .join(' ')
    .replace(/^- /, '')
    .split(/(?<!\\)\|/);
  return cells
    .map((cell) => cell.replace(/\s+/g, ' ').trim())
    .filter(Boolean)
    .join(': ')
    .replace(/\[([^\]]*)\]\([^)]*\)|\*\*/g, '$1')
    .replace(/\.?$/, '.');
}

function entriesIn(file: string): Map<string, Entry> {
  const lines = readFileSync(file, 'utf8').split(/\r?\n/);
  const entries = new Map<string, Entry>();
  let heading = '';
  lines.forEach((line, index) => {
    if (/^#+ /.test(line)) heading = line;
    const id = ENTRY.exec(line)?.slice(1).find(Boolean);
    if (id) entries.set(id, { file, line: index + 1, heading, lines });
  });
  return entries;
}

let inReference: ReadonlyMap<string, Entry> | undefined;
let inAnyPage: ReadonlyMap<string, Entry> | undefined;

function entriesBelow(folder: string): Map<string, Entry> {
  const pages = readdirSync(folder).filter((name) => name.endsWith('.md'));
  return new Map(pages.flatMap((name) => [...entriesIn(join(folder, name))]));
}

function entryOf(rule: string): Entry | undefined {
  const folder = packagePath('docs');
  // A program that has bundled this package has no manual.
  if (!existsSync(join(folder, REFERENCE))) return undefined;
  // Other pages mention the gate's rules too, so the reference is asked first.
  inReference ??= entriesIn(join(folder, REFERENCE));
  return inReference.get(rule) ?? (inAnyPage ??= entriesBelow(folder)).get(rule);
}

/** As `FILE:LINE`, which editors and their terminals open. It is undefined for the rule of a plugin. */
export function manualPlaceOf(rule: string): string | undefined {
  const entry = entryOf(rule);
  return entry && `${pathBelow(entry.file) ?? entry.file}:${entry.line}`;
}

/** For a finding that is not the gate's, and so has no explanation in the code. */
export function manualTextOf(rule: string): string | undefined {
  const entry = entryOf(rule);
  return entry && textFrom(entry.lines.slice(entry.line - 1));
}

export function manualUrlOf(rule: string): string | undefined {
  const entry = entryOf(rule);
  const anchor = entry?.heading
    .toLowerCase()
    .replace(/^#+ |[^\w -]/g, '')
    .replaceAll(' ', '-');
  return entry && `${pathToFileURL(entry.file).href}#${anchor}`;
}
