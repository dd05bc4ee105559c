/** Tells by its content what a file is, and reads it. */
import { basename } from 'node:path';
import { readText } from '../../io/text-file';
import { LIMITS, parseYaml, type YamlDocument } from '../../io/yaml';
import { InputError } from '../../model/errors';
import type { Finding } from '../../model/finding';
import { at, objectAt, objectsAt, textAt } from '../../model/json';
import { concatMap } from '../cluster/collections';
import type { Located } from '../input';
import { isStackConfig, readStack } from './cdktf';
import { isManifest, objectsOf } from './manifests';
import { isPlan, readPlan } from './plan';
import { combine, type Reading } from './reading';
import { substituted } from './variables';

export type Contents =
  | {
      readonly type: 'manifests';
      readonly objects: readonly Located[];
      readonly hasVariables: boolean;
      readonly warning?: Finding;
    }
  | { readonly type: 'terraform'; readonly reading: Reading }
  | { readonly type: 'flows' | 'waivers'; readonly text: string }
  /** An environment file, which only the command line can synthesize. */
  | { readonly type: 'environment' | 'empty' }
  /** Meant for the API server, which would refuse it. */
  | { readonly type: 'invalid'; readonly error: InputError }
  /** `error` says why it is of no use, to a user who names it. */
  | { readonly type: 'other'; readonly reason: string; readonly error?: InputError };

/** Our own files, with a key that all their entries have and that few other programs use. */
const OWN_FILES = [
  { type: 'flows', key: 'expect', other: 'from' },
  { type: 'waivers', key: 'expires', other: 'rule' },
] as const;

/** A file counts as ours by its name, its top-level key or its entries, so that one mistake never hides it. */
function ownType(file: string, value: unknown, named: boolean): 'flows' | 'waivers' | undefined {
  const lists = [value, ...Object.values(objectAt(value))].map((list) => objectsAt(list));
  const keys = Object.keys(objectAt(value)).map((key) => key.toLowerCase());
  return (
    OWN_FILES.find(
      ({ type, key, other }) =>
        (keys.includes(type) && (named || keys.every((each) => each === type || each === 'version'))) ||
        lists.some((list) => list.some((entry) => key in entry && other in entry)),
    ) ?? OWN_FILES.find(({ type }) => new RegExp(`^${type}?\\.ya?ml$`, 'i').test(basename(file)))
  )?.type;
}

/** Helm's, Jinja's and ytt's actions, and a variable where a key or a block belongs. */
const TEMPLATE = /\{\{|\{%|^\s*#@|^\s*\$\{?\w+\}?\s*$/m;
const looksLikeManifest = (text: string): boolean =>
  /(?:^|[{,])[ \t]*"?(?:apiVersion|kind)"?:/m.test(text) && /(?:^|[{,])[ \t]*"?(?:metadata|spec)"?:/m.test(text);

/** What a file is that cannot be read as it stands. */
function unreadable(file: string, text: string, error: InputError): Contents {
  const own = ownType(file, undefined, false) ?? OWN_FILES.find(({ type }) => isOwnText(text, type))?.type;
  if (own && !looksLikeManifest(text)) return { type: own, text };
  if (TEMPLATE.test(text)) return { type: 'other', reason: 'a template', error };
  return looksLikeManifest(text) ? { type: 'invalid', error } : { type: 'other', reason: NO_MANIFEST, error };
}

const isOwnText = (text: string, type: string): boolean => /^version:/m.test(text) && text.includes(`\n${type}:`);

const NO_MANIFEST = 'not Kubernetes objects';

function fromDocuments(file: string, text: string, documents: readonly YamlDocument[], named: boolean): Contents {
  const [first] = documents;
  // An empty flows file would turn every promise into a pass.
  if (!first) return ownType(file, undefined, named) === 'flows' ? { type: 'flows', text } : { type: 'empty' };
  if (documents.some(({ value }) => textAt(value, 'kind')?.startsWith('ENC['))) {
    return { type: 'other', reason: 'encrypted as a whole' };
  }
  if (documents.some(({ value }) => isManifest(value))) {
    if (text.startsWith('#@') || text.includes('\n#@')) return { type: 'other', reason: 'a template' };
    const hasBraces = text.includes('{{');
    const objects = concatMap(documents, (document) => objectsOf(document, file, hasBraces));
    return { type: 'manifests', objects, hasVariables: text.includes('${') };
  }
  if (documents.every(({ value }) => isPlan(value) || isStackConfig(value))) {
    const readings = documents.map(({ value, line }) =>
      isPlan(value) ? readPlan(value, { file, line }) : readStack({ config: value }, { file, line }),
    );
    return { type: 'terraform', reading: combine(readings) };
  }
  const own = ownType(file, first.value, named);
  if (own) return { type: own, text };
  const has = (...keys: string[]): boolean => keys.every((key) => at(first.value, key) !== undefined);
  if (has('version', 'cluster') && (named || typeof at(first.value, 'version') === 'number'))
    return { type: 'environment' };
  // The manifest of `cdktf.out`.
  if (has('version', 'stacks') && !named) return { type: 'empty' };
  const cause = has('terraform_version', 'lineage')
    ? ': raw state; pass the output of "terraform show -json"'
    : `:${first.line()}: not Kubernetes objects, a synthesized stack or a Terraform plan`;
  return { type: 'other', reason: NO_MANIFEST, error: new InputError(file + cause) };
}

/** The objects of a file that no installer applies, whose variables are therefore unknown. */
export function objectsAsApplied(contents: Contents): readonly Located[] {
  if (contents.type !== 'manifests') return [];
  return contents.hasVariables ? contents.objects.map((located) => substituted(located)) : contents.objects;
}

/** A file that the user named. Whatever is wrong with it is refused. */
export function namedContents(file: string, text: string): Contents {
  const contents = fromDocuments(file, text, parseYaml(text, file), true);
  if (contents.type !== 'other') return contents;
  throw contents.error ?? new InputError(`${file}: ${contents.reason}, so it cannot be judged`);
}

/** kubectl lets the last of two equal keys win. Twice `kind` or `metadata` is a forgotten `---`, which loses an object. */
const HARMLESS_DUPLICATE = /:(\d+): (duplicate key "(?!(?:apiVersion|kind|metadata)").*)$/;

function parseFound(file: string, text: string): Contents {
  try {
    return fromDocuments(file, text, parseYaml(text, file), false);
  } catch (error) {
    const [, line, cause] = (error instanceof InputError && HARMLESS_DUPLICATE.exec(error.message)) || [];
    if (cause === undefined) throw error;
    const contents = fromDocuments(file, text, parseYaml(text, file, { duplicateKeys: true }), false);
    if (contents.type !== 'manifests') return contents;
    const message = `${cause}. kubectl takes the last, and Kustomize refuses the file`;
    return {
      ...contents,
      warning: { rule: 'duplicate-key', severity: 'warning', message, subject: file, file, line: Number(line) },
    };
  }
}

/** A file that was found in a folder, and may be any program's. */
export function foundContents(file: string): Contents {
  let text = '';
  try {
    text = readText(file, LIMITS.megabytes);
    return parseFound(file, text);
  } catch (error) {
    if (!(error instanceof InputError) || basename(file) === 'cdk.tf.json') throw error;
    return text === '' ? { type: 'invalid', error } : unreadable(file, text, error);
  }
}
