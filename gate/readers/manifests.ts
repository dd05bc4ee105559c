/** Kubernetes objects from parsed documents. */
import { InputError } from '../../model/errors';
import { at, isList, isObject, type Json, type JsonObject, listAt, objectAt, textAt } from '../../model/json';
import { groupOf, isKubeObject, type KubeObject } from '../../model/objects';
import { type Field, parseYaml, UNRENDERED, type YamlDocument } from '../../io/yaml';
import { placeholder } from '../../model/symbols';
import type { Located } from '../input';
import { mapText } from './values';

const PORTS = new Set(['port', 'targetPort', 'containerPort', 'endPort', 'hostPort', 'nodePort', 'number']);
const HOSTS = new Set(['host', 'hosts', 'sniHosts', 'externalName', 'hostnames', 'searches']);
/** Under these, keys are the user's own. */
const FREE_FORM = new Set([
  ...['metadata', 'labels', 'selector', 'matchLabels', 'nodeSelector', 'headers', 'parameters', 'volumeAttributes'],
  ...['data', 'stringData', 'binaryData', 'helm', 'versions'],
]);

/** Reads a quoted port as a number and a host in lower case. Copies only what it changes. */
function tidy(value: Json, key: string): Json {
  if (typeof value === 'string') {
    if (PORTS.has(key) && /^\d{1,5}$/.test(value)) return Number(value);
    return HOSTS.has(key) && !/[<$]/.test(value) ? value.toLowerCase() : value;
  }
  if (typeof value !== 'object' || value === null || FREE_FORM.has(key)) return value;
  return isList(value) ? tidyItems(value, key) : tidyMembers(value);
}

function tidyItems(list: readonly Json[], key: string): readonly Json[] {
  let copy: Json[] | undefined;
  for (let index = 0; index < list.length; index++) {
    const item = list[index] ?? null;
    const tidied = tidy(item, key);
    if (!Object.is(tidied, item)) (copy ??= [...list])[index] = tidied;
  }
  return copy ?? list;
}

function tidyMembers(object: JsonObject): JsonObject {
  let copy: Record<string, Json | undefined> | undefined;
  for (const key in object) {
    const item = object[key] ?? null;
    const tidied = tidy(item, key);
    if (!Object.is(tidied, item)) (copy ??= { ...object })[key] = tidied;
  }
  return copy ?? object;
}

export function normalized(object: KubeObject): KubeObject {
  const result = tidyMembers(object);
  return result !== object && isKubeObject(result) ? result : object;
}

/** In other groups' objects, and in configuration data, a template may be meant for the program that reads it. */
const NEVER_TEMPLATED = new Set(['', 'apps', 'batch', 'networking.k8s.io', 'networking.istio.io']);
const HELM_ACTION = /\{\{-? *(?:include |\.(?:Values|Release|Chart)\.)/;

/** A template action that is still valid YAML, since it stands in quotes or after other text. */
function helmActionIn(value: Json | undefined): Field | undefined {
  if (typeof value === 'string') return HELM_ACTION.test(value) ? [] : undefined;
  for (const [key, item] of isList(value) ? value.entries() : Object.entries(objectAt(value))) {
    const field = key === 'annotations' || key === 'data' || key === 'stringData' ? undefined : helmActionIn(item);
    if (field) return [key, ...field];
  }
  return undefined;
}

/** A field, and what is wrong with it. */
type Fault = readonly [Field, string];

function unclearName(key: string, value: unknown): Fault | undefined {
  if (typeof value !== 'string') return [['metadata', key], `metadata.${key} is not text; put it in quotes`];
  return value.includes('{{') ? [['metadata', key], UNRENDERED] : undefined;
}

/** What could be read in two ways, so that a guess might pass a cluster that fails. */
function ambiguity(object: KubeObject, hasBraces: boolean): Fault | undefined {
  const { name, namespace } = object.metadata;
  const misnamed = unclearName('name', name) ?? unclearName('namespace', namespace ?? '');
  if (misnamed) return misnamed;
  const action = hasBraces && NEVER_TEMPLATED.has(groupOf(object)) && helmActionIn(object);
  if (action) return [action, UNRENDERED];
  return object.apiVersion.startsWith('argoproj.io/') ? numericRevision(object) : undefined;
}

function numericRevision(object: KubeObject): Fault | undefined {
  const sources = [['source'], ...listAt(object, 'spec', 'sources').map((_, index) => ['sources', index])];
  const field = sources
    .map((source) => ['spec', ...source, 'targetRevision'])
    .find((path) => typeof at(object, ...path) === 'number');
  return field && [field, `targetRevision is read as the number ${String(at(object, ...field))}; put it in quotes`];
}

const isListKind = (value: unknown): boolean =>
  isObject(value) && typeof value.kind === 'string' && value.kind.endsWith('List') && value.items !== undefined;

/** Programs whose configuration files have an `apiVersion` and a `kind` too. */
const OTHER_PROGRAMS = new RegExp(
  '^(?:builtin$|v1alpha1$|ENC\\[|(?:skaffold|kpt\\.dev|backstage\\.io|eksctl\\.io|k3d\\.io|kind\\.x-k8s\\.io|viaduct\\.ai|' +
    'kubeadm\\.k8s\\.io|audit\\.k8s\\.io|[\\w.]+\\.config\\.k8s\\.io|(?:cli|chainsaw)\\.kyverno\\.io|kuttl\\.dev)/)',
);

/** Whether a document was meant for the API server. A kubeconfig or a Kustomization has a kind too. */
export function isManifest(value: unknown): boolean {
  if (isList(value)) return value.some(isManifest);
  if (OTHER_PROGRAMS.test(textAt(value, 'apiVersion') ?? '')) return false;
  const has = (...path: string[]): boolean => at(value, ...path) !== undefined;
  // Many programs, such as istioctl, are configured in the form of a custom resource that has no metadata.
  const isBuiltIn = /^(?:\w+|\w+\/.*|.*\.k8s\.io\/.*)$/.test(textAt(value, 'apiVersion') ?? '');
  if (has('kind') && has('apiVersion')) return isListKind(value) || has('metadata') || (isBuiltIn && has('spec'));
  return isListKind(value) || ((has('kind') || has('apiVersion')) && has('metadata', 'name'));
}

/** What `helm template` prints above the objects of a chart from a registry. */
const isHelmPreamble = (value: unknown): boolean =>
  at(value, 'Pulled') !== undefined && at(value, 'kind') === undefined;

/** SOPS leaves the keys of an object readable. The values that it encrypts are unknown. */
function withoutCiphertext(object: KubeObject): KubeObject {
  if (object.sops === undefined) return object;
  const hidden = (text: string, key: string): string => (text.startsWith('ENC[') ? placeholder('secret', key) : text);
  const plain = mapText({ ...object, sops: undefined }, hidden);
  return isKubeObject(plain) ? plain : object;
}

/** The server names an object that has a `generateName`. Until then, it goes by its place. */
function withName(value: unknown, place: () => string): unknown {
  const prefix = at(value, 'metadata', 'name') === undefined && textAt(value, 'metadata', 'generateName');
  if (!prefix || !isObject(value)) return value;
  return { ...value, metadata: { ...objectAt(value, 'metadata'), name: `${prefix}(${place()})` } };
}

function missingPart(value: unknown): Fault {
  const field = [['apiVersion'], ['kind'], ['metadata', 'name']].find((path) => !textAt(value, ...path)) ?? [];
  const fault = (at(value, ...field) ?? '') === '' ? 'is missing' : 'is not text; put it in quotes';
  return [field, `not a Kubernetes object: ${field.join('.')} ${fault}`];
}

const refusal = (file: string, lineOf: YamlDocument['line'], [field, cause]: Fault): InputError =>
  new InputError(`${file}:${lineOf(field)}: ${cause}`);

/**
 * The objects of a document, with lists opened. Anything else in it is refused, as kubectl refuses it.
 * `hasBraces` is false for a text with no `{{`, which need not be searched for templates.
 */
export function objectsOf({ value, line }: YamlDocument, file: string, hasBraces = true): Located[] {
  const found: Located[] = [];
  const add = (item: unknown, base: Field): void => {
    const lineOf = (field: Field = []): number => line([...base, ...field]);
    const object = isKubeObject(item) ? item : withName(item, () => `${file}:${lineOf()}`);
    if (!isKubeObject(object)) throw refusal(file, lineOf, missingPart(object));
    const fault = ambiguity(object, hasBraces);
    if (fault) throw refusal(file, lineOf, fault);
    found.push({ object: normalized(withoutCiphertext(object)), origin: { file, line: lineOf } });
  };
  const open = (list: unknown, base: Field): void => {
    if (isList(list)) return list.forEach((item, index) => read(item, base.concat(index)));
    // In a list that the API server wrote, such as a PodList, items leave out their kind.
    const implied = { apiVersion: textAt(list, 'apiVersion'), kind: textAt(list, 'kind')?.slice(0, -'List'.length) };
    const items = listAt(list, 'items');
    open(implied.kind ? items.map((item) => (isObject(item) ? { ...implied, ...item } : item)) : items, [
      ...base,
      'items',
    ]);
  };
  const read = (item: unknown, base: Field): void => (isList(item) || isListKind(item) ? open : add)(item, base);
  if (!isHelmPreamble(value) && !OTHER_PROGRAMS.test(textAt(value, 'apiVersion') ?? '')) read(value, []);
  return found;
}

/** The objects in the output of Helm or Kustomize. What looks like a template there is meant as text. */
export function renderedObjects(text: string, label: string): KubeObject[] {
  const open = (value: unknown): unknown[] => (isListKind(value) ? listAt(value, 'items').flatMap(open) : [value]);
  return parseYaml(text, label, { duplicateKeys: true })
    .flatMap(({ value }) => open(value))
    .map((value, index) => withName(value, () => `${label}:${index + 1}`))
    .filter(isKubeObject)
    .filter(isManifest)
    .map((object) => normalized(withoutCiphertext(object)));
}
