/** CoreDNS's configuration file: server blocks of directives, with imports and snippets expanded. */
import { posix } from 'node:path';

export interface Directive {
  readonly name: string;
  readonly args: readonly string[];
  readonly block: readonly Directive[];
}

export interface ServerBlock {
  /** Lower case, without the final dot; the root zone is empty. */
  readonly zone: string;
  readonly port: number;
  readonly plugins: readonly Directive[];
}

/** The files that a server can read, by absolute path. */
export type Files = ReadonlyMap<string, string>;

/** `refused`: CoreDNS would not start. `unreadable`: we cannot tell what it would do. */
export type Corefile =
  | { readonly servers: readonly ServerBlock[] }
  | { readonly problem: 'refused' | 'unreadable'; readonly reason: string };

class Problem extends Error {
  constructor(
    readonly problem: 'refused' | 'unreadable',
    reason: string,
  ) {
    super(reason);
  }
}

const MOST_DEPTH = 10;
const MOST_DIRECTIVES = 100_000;

/** A name without its final dot. */
export function withoutRoot(name: string): string {
  return name.endsWith('.') ? name.slice(0, -1) : name;
}

export function normalName(name: string): string {
  return withoutRoot(name.toLowerCase());
}

export function isWithin(name: string, zone: string): boolean {
  return zone === '' || name === zone || (name.endsWith(zone) && name[name.length - zone.length - 1] === '.');
}

function parseDirectives(text: string): Directive[] {
  const top: Directive[] = [];
  const open = [top];
  let words: string[] = [];
  const finish = (block: Directive[] = []): void => {
    const [name, ...args] = words;
    if (name !== undefined) open.at(-1)?.push({ name, args, block });
    words = [];
  };
  for (const [token] of text.matchAll(/#[^\n]*|"(?:[^"\\]|\\[^])*"?|\n|[^\s#]+/g)) {
    if (token === '\n') {
      // A list of zones goes on after a comma.
      if (!words.at(-1)?.endsWith(',')) finish();
    } else if (token === '{') {
      const block: Directive[] = [];
      if (words.length === 0 && open.length === 1)
        words = [top.pop()].flatMap((last) => (last ? [last.name, ...last.args] : []));
      finish(block);
      if (open.push(block) > MOST_DEPTH)
        throw new Problem('unreadable', `its blocks nest more than ${MOST_DEPTH} deep`);
    } else if (token === '}') {
      finish();
      if (open.pop() === top) throw new Problem('unreadable', 'it closes a block that is not open');
    } else if (!token.startsWith('#')) {
      words.push(token.startsWith('"') ? token.replace(/^"|"$/g, '').replaceAll('\\"', '"') : token);
    }
  }
  finish();
  if (open.length > 1) throw new Problem('unreadable', 'it leaves a block open');
  return top;
}

/** CoreDNS allows one `*` in a pattern, and it does not cross folders. */
function glob(files: Files, pattern: string): string[] {
  const [start = '', end] = pattern.split('*');
  const fits = (path: string): boolean =>
    end === undefined
      ? path === pattern
      : path.startsWith(start) &&
        path.slice(start.length).endsWith(end) &&
        !path.slice(start.length, path.length - end.length).includes('/');
  return [...files.keys()].filter(fits).sort();
}

function expandImports(files: Files, path: string): Directive[] {
  const snippets = new Map<string, readonly Directive[]>();
  const parsed = new Map<string, readonly Directive[]>();
  const read = (file: string): readonly Directive[] => {
    const directives = parsed.get(file) ?? parseDirectives(files.get(file) ?? '');
    parsed.set(file, directives);
    return directives;
  };
  let budget = MOST_DIRECTIVES;
  const expand = (directives: readonly Directive[], depth: number): Directive[] =>
    directives.flatMap(({ name, args, block }) => {
      budget -= name === 'import' ? files.size : 1;
      if (depth > MOST_DEPTH * 2 || budget < 0)
        throw new Problem('unreadable', 'its imports loop, or bring in too much');
      if (/^\(.+\)$/.test(name)) {
        snippets.set(name.slice(1, -1), block);
        return [];
      }
      if (name !== 'import') return { name, args, block: expand(block, depth + 1) };
      const [wanted = ''] = args;
      const snippet = snippets.get(wanted);
      const found = snippet ? [snippet] : glob(files, posix.resolve(posix.dirname(path), wanted)).map(read);
      if (found.length === 0 && !wanted.includes('*'))
        throw new Problem('unreadable', `it imports ${wanted}, which is not in the input`);
      return found.flatMap((each) => expand(each, depth + 1));
    });
  return expand(read(path), 0);
}

function serversOf({ name, args, block: plugins }: Directive, defaultPort: number): ServerBlock[] {
  for (const once of ['hosts', 'kubernetes']) {
    if (plugins.filter((plugin) => plugin.name === once).length > 1) {
      throw new Problem('refused', `it uses ${once} twice in the server block ${name}`);
    }
  }
  return [name, ...args]
    .flatMap((key) => key.split(','))
    .map((key) => key.replace(/^dns:\/\//, ''))
    .filter((key) => key !== '' && !key.includes('://'))
    .map((key) => {
      if (key.includes('{')) throw new Problem('unreadable', `the server block ${key} depends on a variable`);
      const [, port] = /:(\d{1,5})$/.exec(key) ?? [];
      return {
        zone: normalName(port ? key.slice(0, -port.length - 1) : key),
        port: Number(port ?? defaultPort),
        plugins,
      };
    });
}

export function parseCorefile(files: Files, path: string, defaultPort = 53): Corefile {
  try {
    const servers = expandImports(files, path).flatMap((directive) => serversOf(directive, defaultPort));
    const seen = new Set<string>();
    for (const { zone, port, plugins } of servers) {
      // Blocks that bind other addresses, or serve other views, may share a zone.
      if (plugins.some(({ name }) => name === 'bind' || name === 'view')) continue;
      if (seen.has(`${zone}.:${port}`)) throw new Problem('refused', `it defines ${zone}.:${port} twice`);
      seen.add(`${zone}.:${port}`);
    }
    return { servers };
  } catch (error) {
    if (error instanceof Problem) return { problem: error.problem, reason: error.message };
    throw error;
  }
}
