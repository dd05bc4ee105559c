import { isObject, type Json, type Labels, labelsAt, listAt, objectsAt, textAt } from '../../model/json';
import { NAMESPACE_LABEL } from '../../model/objects';
import { hasPlaceholder, parsePlaceholder } from '../../model/symbols';
import { indexBy, mapped, memoize } from './collections';
import { type Cluster, parseName } from './index';
import { JsonMap } from './json-map';
import { all, not, type Truth } from './truth';

export interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values: readonly string[];
}

/** All of these must hold, so an empty one selects everything. */
export type Selector = readonly Requirement[];

const UNREADABLE: Selector = [{ key: '<unknown:selector>', operator: 'Exists', values: [] }];

export function equalTo(labels: Labels): Selector {
  return mapped(Object.keys(labels), (key) => ({ key, operator: 'In', values: [labels[key] ?? ''] }));
}

/** The labels of a selector that `equalTo` made. */
export function labelsOf(selector: Selector): Labels {
  return Object.fromEntries(selector.map(({ key, values }) => [key, values[0] ?? '']));
}

export function requirementsAt(value: unknown, ...path: readonly string[]): Selector {
  return objectsAt(value, ...path).map((item) => ({
    key: textAt(item, 'key') ?? '',
    operator: textAt(item, 'operator') ?? '',
    values: listAt(item, 'values').map(textOf),
  }));
}

/** A scalar as text, since YAML makes numbers and booleans of unquoted values. */
export function textOf(value: Json | undefined): string {
  return typeof value === 'object' || value === undefined ? '' : String(value);
}

/** A Service and the policies around it mostly select by the same labels, so they share one selector. */
const knownSelectors = memoize<Cluster, JsonMap<Selector>>(() => new JsonMap());

/** A plain label map, or the placeholder for a Service's selector. */
export function mapSelector(cluster: Cluster, value: Json | undefined): Selector {
  if (value === undefined || value === null || isObject(value))
    return (knownSelectors(cluster).at(value).value ??= equalTo(labelsAt(value)));
  const symbol = parsePlaceholder(textOf(value));
  const service = symbol?.kind === 'selector' ? cluster.get('Service', parseName(symbol.subject)) : undefined;
  const selector = equalTo(labelsAt(service?.object, 'spec', 'selector'));
  return selector.length > 0 ? selector : UNREADABLE;
}

/** A Kubernetes LabelSelector. One with other keys, such as labels without `matchLabels`, cannot be judged. */
export function labelSelector(cluster: Cluster, value: Json | undefined): Selector {
  if (value === undefined || value === null) return [];
  const known = (key: string): boolean => key === 'matchLabels' || key === 'matchExpressions';
  if (!isObject(value) || !Object.keys(value).every(known)) return UNREADABLE;
  const labels = mapSelector(cluster, value.matchLabels);
  return value.matchExpressions ? labels.concat(requirementsAt(value, 'matchExpressions')) : labels;
}

/** Whether a label's value, or its absence, meets a requirement. */
export function meets(value: string | undefined, { key, operator, values }: Requirement): Truth {
  if (hasPlaceholder(key)) return 'unknown';
  const among =
    value !== undefined &&
    (values.includes(value) || ((hasPlaceholder(value) || values.some(hasPlaceholder)) && 'unknown'));
  switch (operator) {
    case 'In':
      return among;
    case 'NotIn':
      return not(among);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return Number(value) > Number(values[0]);
    case 'Lt':
      return Number(value) < Number(values[0]);
    default:
      return 'unknown';
  }
}

export function selects(selector: Selector, labels: Labels): Truth {
  let truth: Truth = true;
  for (const requirement of selector) {
    const met = meets(textAt(labels, requirement.key), requirement);
    if (!met) return false;
    if (met === 'unknown') truth = met;
  }
  return truth;
}

const labelsByNamespace = memoize(
  (cluster: Cluster) =>
    new Map(cluster.all('Namespace').map(({ name, object }) => [name, labelsAt(object, 'metadata', 'labels')])),
);

/** Undefined for a namespace that the input does not define. */
export function namespaceLabels(cluster: Cluster, name: string): Labels | undefined {
  return labelsByNamespace(cluster).get(name);
}

/** Of a namespace that the input does not define, only the label with its name is known. */
export function selectsNamespace(cluster: Cluster, selector: Selector, name: string): Truth {
  const labels = namespaceLabels(cluster, name);
  return all(
    mapped(selector, (each) =>
      each.key === NAMESPACE_LABEL ? meets(name, each) : labels ? meets(textAt(labels, each.key), each) : 'unknown',
    ),
  );
}

export function describeSelector(selector: Selector): string {
  const parts = selector.map(({ key, operator, values }) => {
    if (operator === 'In' && values.length === 1) return `${key}=${values[0]}`;
    if (operator === 'Exists') return key;
    return operator === 'DoesNotExist' ? `!${key}` : `${key} ${operator.toLowerCase()} (${values.join(',')})`;
  });
  return parts.join(',') || 'anything';
}

/** Whether only one known value of one label meets it. */
export function isExact({ key, operator, values }: Requirement): boolean {
  return operator === 'In' && values.length === 1 && !hasPlaceholder(key) && !values.some(hasPlaceholder);
}

/** The `key=value` pairs that everything selected must carry. */
export const requiredPairs = memoize((selector: Selector): readonly string[] =>
  mapped(selector.filter(isExact), ({ key, values }) => `${key}=${values[0]}`),
);

export function pairsOf(labels: Labels): string[] {
  return mapped(Object.keys(labels), (key) => `${key}=${labels[key]}`);
}

/**
 * Finds, for a set of labels, the items whose selectors may match it. Each item is filed under its rarest required
 * label, so that a label which all of them share does not make every search read all of them.
 */
export function selectorIndex<T extends { readonly namespace: string }>(
  items: readonly T[],
  selectorOf: (item: T) => Selector,
): (namespace: string, labels: Labels) => T[] {
  const keyed = items.map((item, place) => {
    return { item, place, keys: requiredPairs(selectorOf(item)).map((pair) => `${item.namespace} ${pair}`) };
  });
  const sharing = indexBy(keyed, ({ keys }) => keys);
  const count = (key: string): number => sharing.get(key)?.length ?? 0;
  const filed = indexBy(keyed, ({ item, keys }) => keys.sort((a, b) => count(a) - count(b))[0] ?? item.namespace);
  return (namespace, labels) => {
    const pairs = pairsOf(labels);
    const candidates = pairs.some(hasPlaceholder)
      ? keyed.filter(({ item }) => item.namespace === namespace)
      : [namespace, ...pairs.map((pair) => `${namespace} ${pair}`)].flatMap((key) => filed.get(key) ?? []);
    return candidates
      .sort((a, b) => a.place - b.place)
      .map(({ item }) => item)
      .filter((item) => selects(selectorOf(item), labels) !== false);
  };
}
