/** A synthesized stack: `cdk.tf.json`, or any Terraform configuration in JSON. */
import { type ClusterFacts, CNIS, type Declarations } from '../../model/declarations';
import { InputError } from '../../model/errors';
import type { Flow } from '../../model/flow';
import type { ImageSettings } from '../../model/image';
import { DEFAULT_JOB_IMAGE } from '../../model/job';
import {
  at,
  isList,
  isObject,
  type Json,
  type JsonObject,
  listAt,
  numberAt,
  objectAt,
  textAt,
  textsAt,
} from '../../model/json';
import { isKubeObject, type ObjectName } from '../../model/objects';
import type { Chart } from '../../model/release';
import type { Origin } from '../input';
import { evaluateTemplate, type Scope } from './expressions';
import { LIMITS, MEGABYTE } from '../../io/yaml';
import { combine, type Reading } from './reading';
import { isClusterResource, readResource } from './resources';
import { mapText } from './values';

const FORMAT_VERSION: Declarations['version'] = 1;

export interface StackConfig {
  /** Left out: the name that CDKTF recorded in the configuration. */
  readonly name?: string;
  /** The parsed `cdk.tf.json`. */
  readonly config: unknown;
}

export function isStackConfig(value: unknown): boolean {
  const sections = ['resource', 'terraform', '//'].map((key) => at(value, key));
  return at(value, 'kind') === undefined && sections.some(isObject);
}

function evaluated(value: Json | undefined, scope: Scope): Json | undefined {
  return value === undefined ? undefined : mapText(value, (text) => evaluateTemplate(text, scope));
}

function scopeOf(config: unknown, label: string): Scope {
  const known = new Map<string, Json | undefined>();
  let [depth, allowance] = [0, LIMITS.aliasMegabytes * MEGABYTE];
  const settle = (reference: string): Json | undefined => {
    const [first = '', ...rest] = reference.split(/[.[\]]+/).filter(Boolean);
    const path =
      first === 'data' ? [first, ...rest] : first === 'local' ? ['locals', ...rest] : ['resource', first, ...rest];
    // A single block is written as a map, and referred to as a list of one.
    const step = (value: unknown, key: string): Json | undefined =>
      isList(value) ? at(value, Number(key)) : key === '0' && isObject(value) ? value : at(value, key);
    return evaluated(path.reduce(step, at(config)), scope);
  };
  const scope: Scope = {
    resolve: (reference) => {
      if (!known.has(reference) && depth < 16) {
        // Marked first, so that a cycle ends as unknown.
        known.set(reference, undefined);
        depth++;
        known.set(reference, settle(reference));
        depth--;
      }
      const value = known.get(reference);
      allowance -= JSON.stringify(value ?? '').length;
      if (allowance >= 0) return value;
      throw new InputError(`${label}: references expand to more than the limit of ${LIMITS.aliasMegabytes} MB`);
    },
    service: (address) => {
      const [name, namespace = 'default'] = ['name', 'namespace'].map((key) =>
        scope.resolve(`${address}.metadata[0].${key}`),
      );
      return typeof name === 'string' && typeof namespace === 'string' ? { name, namespace } : undefined;
    },
  };
  return scope;
}

/** One resource's attributes, with placeholders for what only Terraform can work out. */
export function configuredAttributes(config: unknown, type: string, name: string): JsonObject {
  return objectAt(evaluated(at(config, 'resource', type, name), scopeOf(config, `${type}.${name}`)));
}

const isName = (value: unknown): value is ObjectName => ['name', 'namespace'].every((key) => textAt(value, key));
const isLookup = (value: unknown): value is Declarations['lookups'][number] => isName(at(value, 'service'));
const isChartCopy = (value: unknown): value is Chart =>
  ['repository', 'name', 'version', 'copyOf'].every((key) => textAt(value, key));
const isFlow = (value: unknown): value is Flow =>
  [['name'], ['expect'], ['from', 'namespace'], ['to', 'host']].every((path) => textAt(value, ...path)) &&
  numberAt(value, 'to', 'port') !== undefined;

function factsOf(declared: Json | undefined): ClusterFacts | undefined {
  if (!isObject(declared)) return undefined;
  return {
    kind: (['k3s', 'talos', 'eks', 'generic'] as const).find((kind) => kind === declared.kind),
    version: textAt(declared, 'version'),
    cni: [...CNIS, 'none' as const].find((cni) => cni === declared.cni),
    podCidrs: declared.podCidrs ? textsAt(declared, 'podCidrs') : undefined,
    serviceCidrs: declared.serviceCidrs ? textsAt(declared, 'serviceCidrs') : undefined,
  };
}

function imageSettingsIn(declared: Json | undefined): ImageSettings | undefined {
  if (!isObject(declared)) return undefined;
  const [mirror, pullSecret] = [textAt(declared, 'mirror'), textAt(declared, 'pullSecret')];
  return { mirror, pullSecret, except: textsAt(declared, 'except') };
}

/** What our constructs told the gate about a stack, and the origin that all in the stack shares. */
export function readDeclarations({ name, config }: StackConfig, file?: string): Reading & { readonly origin: Origin } {
  const declared = at(config, '//', 'underlay');
  const stack = name ?? textAt(config, '//', 'metadata', 'stackName');
  const refuse = (cause: string): never => {
    throw new InputError(`${file ?? stack}: ${cause}`);
  };
  const version = at(declared, 'version') ?? FORMAT_VERSION;
  if (version !== FORMAT_VERSION) {
    refuse(
      `written in format version ${String(version)}; this release reads ${FORMAT_VERSION}, so upgrade cdktf-underlay`,
    );
  }
  const entries = <T>(key: string, valid: (value: unknown) => value is T): T[] =>
    listAt(declared, key).map((value: unknown) =>
      valid(value) ? value : refuse(`its list "${key}" is damaged; synthesize it again`),
    );
  const origin = { file, stack, order: numberAt(declared, 'order') };
  const declaredIn = { ...origin, path: stack };
  const [settings, runtime] = [imageSettingsIn(at(declared, 'images')), textsAt(declared, 'runtimeImages')];
  // `underlay rotate` starts a pod beside each such store.
  if (at(declared, 'passwordStores', 0)) runtime.push(textAt(declared, 'app', 'jobImage') ?? DEFAULT_JOB_IMAGE);
  return {
    origin,
    objects: [],
    flows: entries('flows', isFlow).map((flow) => Object.assign({}, flow, { origin: declaredIn })),
    implied: entries('implied', isKubeObject).map((object) => ({ object, origin: declaredIn })),
    chartCopies: entries('chartCopies', isChartCopy),
    runtimeSecrets: entries('runtimeSecrets', isName),
    stackImages: settings || runtime.length > 0 ? [{ stack, settings, runtime }] : [],
    cluster: factsOf(at(declared, 'cluster')),
    stacks: stack === undefined ? [] : [{ name: stack, order: origin.order, lookups: entries('lookups', isLookup) }],
  };
}

export function readStack(stack: StackConfig, { file, line }: Pick<Origin, 'file' | 'line'> = {}): Reading {
  const { origin, ...declarations } = readDeclarations(stack, file);
  const scope = scopeOf(stack.config, file ?? origin.stack ?? 'stack');
  const types = Object.keys(objectAt(stack.config, 'resource')).filter(isClusterResource);
  const resources = types.flatMap((type) =>
    Object.entries(objectAt(stack.config, 'resource', type)).flatMap(([name, body]) => {
      const attributes = objectAt(evaluated(body, scope));
      const path = textAt(body, '//', 'metadata', 'path') ?? `${type}.${name}`;
      const where = { ...origin, path, line: line && (() => line(['resource', type, name])) };
      return attributes.count === 0 ? [] : [readResource(type, attributes, where)];
    }),
  );
  return combine([declarations, ...resources]);
}
