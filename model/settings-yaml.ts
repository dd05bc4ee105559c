/** The YAML of a settings file: one document, with nothing ambiguous in it, and read in time linear in its size. */
import {
  type Alias,
  CST,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  Lexer,
  type LineCounter,
  type Node,
  parseAllDocuments,
  parseDocument,
  visit,
  type YAMLMap,
} from 'yaml';
import { InputError } from './errors';
import { repeated } from './names';
import { UNRENDERED, usualCause } from './yaml-causes';

const LIMITS = { tokens: 200_000, depth: 64, expandedMegabytes: 2 };

const TOO_DEEP = `nested more than ${LIMITS.depth} levels deep`;

type Refuse = (node: Node, cause: string) => never;

/** `scalar` is only the lexer's notice that one follows. */
const UNCOUNTED = new Set<CST.TokenType | null>(['space', 'newline', 'comment', 'scalar']);

/** The parser takes over a kilobyte for each token, and the lexer keeps none. */
function hasTooManyTokens(text: string): boolean {
  let count = 0;
  for (const token of new Lexer().lex(text)) {
    if (!UNCOUNTED.has(CST.tokenType(token)) && ++count > LIMITS.tokens) return true;
  }
  return false;
}

/** False for `1.10`, `010` or an id too long for a number: text that a number would silently change. */
function readsBack(source: string, value: number): boolean {
  return Number.isFinite(value) && [String(value), `${value}.0`].includes(source.replace(/^\+/, ''));
}

/** The library's own check compares every key with every other. */
function refuseDuplicates({ items }: YAMLMap, refuse: Refuse): void {
  const keys = items.map(({ key }) => key).filter((key) => isScalar(key));
  const twin = repeated(keys, ({ value }) => value);
  if (twin) refuse(twin, `duplicate key "${String(twin.value)}"; keep one`);
}

/** Puts each anchor's node in place of its aliases. The library searches the whole document for each merge key. */
function expandAliases(document: Document, refuse: Refuse): void {
  const anchors = new Map<string, Node>();
  const anchored = new Set<Node>();
  let left = LIMITS.expandedMegabytes * 2 ** 20;
  let latest: Alias | undefined;
  // The walk goes on into a node that it has put in place, so the limits count every copy.
  visit(document, (_, node, parents) => {
    if (!isNode(node)) return undefined;
    if (parents.length > 2 * LIMITS.depth) refuse(node, TOO_DEEP);
    left -= 2 + (isScalar(node) ? (node.source?.length ?? 0) : 0);
    if (latest && left < 0) refuse(latest, `aliases expand to more than the limit of ${LIMITS.expandedMegabytes} MB`);
    if (!isAlias(node)) {
      if (node.anchor && !anchored.has(node)) anchors.set(node.anchor, node);
      if (node.anchor) anchored.add(node);
      return undefined;
    }
    latest = node;
    const target = anchors.get(node.source);
    // The name is not quoted, since it may be a password that starts with a star.
    if (!target) return refuse(node, 'an unknown alias; put a value that starts with "*" in quotes');
    return parents.includes(target) ? refuse(node, 'this alias refers to a value that contains it') : target;
  });
}

/** `where` names the place of an offset in `text`. The document that is given holds no aliases. */
export function onlyDocument(text: string, lineCounter: LineCounter, where: (offset: number) => string): Document {
  if (hasTooManyTokens(text)) {
    throw new InputError(`${where(0)}: over the limit of ${LIMITS.tokens} keys, values and marks of punctuation`);
  }
  const options = { lineCounter, merge: true, prettyErrors: false, stringKeys: true, uniqueKeys: false };
  const documents = parseAllDocuments(text, options);
  const [fault] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (fault) {
    const [offset] = fault.pos;
    if (fault.code === 'RESOURCE_EXHAUSTION') throw new InputError(`${where(offset)}: ${TOO_DEEP}`);
    const line = text.slice(text.lastIndexOf('\n', offset) + 1).split('\n', 1)[0] ?? '';
    const usual = usualCause(text, offset) ?? { offset, cause: line.includes('{{') ? UNRENDERED : fault.message };
    throw new InputError(`${where(usual.offset)}: ${usual.cause}`);
  }
  const [first, second] = documents.filter(({ contents }) => !isScalar(contents) || contents.value !== null);
  if (second) throw new InputError(`${where(second.range[0])}: a second YAML document; this file holds one`);
  const document = first ?? parseDocument('');
  const refuse: Refuse = (node, cause) => {
    throw new InputError(`${where(node.range?.[0] ?? 0)}: ${cause}`);
  };
  expandAliases(document, refuse);
  visit(document, (_, node) => {
    if (isMap(node)) refuseDuplicates(node, refuse);
    if (isScalar(node) && typeof node.value === 'number' && !readsBack(node.source ?? '', node.value)) {
      refuse(
        node,
        `${node.source} would be read as the number ${node.value}; quote it ("${node.source}") if it is text`,
      );
    }
  });
  return document;
}
