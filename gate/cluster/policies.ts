import { at, isObject, type Json, type JsonObject, listAt, objectAt, textAt, textsAt } from '../../model/json';
import { memoize } from './collections';
import type { Cluster, Field, Stored } from './index';
import { NETWORK_POLICY } from '../../model/kinds';
import type { IpBlock } from './ip-blocks';
import { JsonMap } from './json-map';
import { type Pod, portNumber, protocolOf } from './pods';
import { labelSelector, type Selector, selectorIndex, textOf } from './selectors';

export const DIRECTIONS = ['ingress', 'egress'] as const;
export type Direction = (typeof DIRECTIONS)[number];

export interface Peer {
  readonly block?: IpBlock;
  /** Absent, the peer means the policy's own namespace. */
  readonly namespaces?: Selector;
  readonly pods?: Selector;
  /** Only an ApplicationNetworkPolicy has these. */
  readonly domainNames?: readonly string[];
  readonly field: Field;
}

export interface PolicyPort {
  readonly protocol: string;
  /** Absent, every port. */
  readonly port?: number | string;
  readonly endPort?: number;
  readonly field: Field;
}

/** Policies that have the same rule in the same place share one object. */
export interface PolicyRule {
  readonly field: Field;
  /** Empty for every peer. */
  readonly peers: readonly Peer[];
  /** Empty for every port. */
  readonly ports: readonly PolicyPort[];
  /** False where a part of the rule is of the wrong type, or is not known until apply. */
  readonly readable: boolean;
}

export interface Policy extends Stored {
  readonly selector: Selector;
  /** Undefined for a direction in which the policy isolates nothing. */
  readonly ingress?: readonly PolicyRule[];
  readonly egress?: readonly PolicyRule[];
}

const isSet = (value: Json | undefined): boolean => value !== undefined && value !== null;
const isListOfObjects = (value: Json | undefined): boolean =>
  !isSet(value) || (Array.isArray(value) && value.every(isObject));

function readPeer(cluster: Cluster, peer: JsonObject, field: Field): Peer {
  const selector = (value: Json | undefined): Selector | undefined =>
    isSet(value) ? labelSelector(cluster, value) : undefined;
  if (isSet(peer.ipBlock))
    return {
      block: { cidr: textAt(peer, 'ipBlock', 'cidr') ?? '', except: listAt(peer, 'ipBlock', 'except').map(textOf) },
      field,
    };
  if (isSet(peer.domainNames)) return { domainNames: textsAt(peer, 'domainNames'), field };
  return { namespaces: selector(peer.namespaceSelector), pods: selector(peer.podSelector), field };
}

function readRule(cluster: Cluster, kind: string, direction: Direction, rule: Json, index: number): PolicyRule {
  const [field, side] = [['spec', direction, index], direction === 'egress' ? 'to' : 'from'];
  const peers = listAt(rule, side).map((peer, place) => readPeer(cluster, objectAt(peer), [...field, side, place]));
  const ports = listAt(rule, 'ports').map((entry, place) => ({
    protocol: protocolOf(objectAt(entry)),
    port: portNumber(at(entry, 'port')) ?? textAt(entry, 'port'),
    endPort: portNumber(at(entry, 'endPort')),
    field: [...field, 'ports', place],
  }));
  const readable =
    (rule === null || isObject(rule)) &&
    Object.keys(objectAt(rule)).every((key) => key === side || key === 'ports') &&
    [at(rule, side), at(rule, 'ports')].every(isListOfObjects) &&
    peers.every((peer) => peer.block ?? peer.namespaces ?? peer.pods ?? (kind !== NETWORK_POLICY && peer.domainNames));
  return { field, peers, ports, readable };
}

/** Most policies of a cluster repeat a few rules, such as the one for DNS. */
const knownRules = memoize<Cluster, { readonly byContent: JsonMap<PolicyRule>; readonly all: PolicyRule[] }>(() => ({
  byContent: new JsonMap(),
  all: [],
}));

export function readPolicy(cluster: Cluster, stored: Stored): Policy {
  const { object, origin, kind, namespace, name, title } = stored;
  const spec = objectAt(object, 'spec');
  const stated = textsAt(spec, 'policyTypes');
  const types = stated.length > 0 ? stated : ['Ingress', ...(listAt(spec, 'egress').length > 0 ? ['Egress'] : [])];
  const known = knownRules(cluster);
  const rules = (direction: Direction): PolicyRule[] => {
    const entries =
      Array.isArray(spec[direction]) || !isSet(spec[direction]) ? listAt(spec, direction) : ['unreadable'];
    const inDirection = known.byContent.at(kind).at(direction);
    return entries.map((rule, index) => {
      const entry = inDirection.at(index).at(rule);
      if (!entry.value) known.all.push((entry.value = readRule(cluster, kind, direction, rule, index)));
      return entry.value;
    });
  };
  return {
    object,
    origin,
    kind,
    namespace,
    name,
    title,
    selector: labelSelector(cluster, spec.podSelector),
    ingress: types.includes('Ingress') ? rules('ingress') : undefined,
    egress: types.includes('Egress') ? rules('egress') : undefined,
  };
}

export const policies = memoize((cluster: Cluster) =>
  cluster.all(NETWORK_POLICY).map((each) => readPolicy(cluster, each)),
);

/** What `find` sees in each rule of each policy. It is asked once about a rule that several policies share. */
export function foundInRules<T>(
  cluster: Cluster,
  find: (rule: PolicyRule) => readonly T[],
): (T & { readonly policy: Policy })[] {
  const all = policies(cluster);
  const found = new Map<PolicyRule, readonly T[]>();
  for (const rule of knownRules(cluster).all) {
    const items = find(rule);
    if (items.length > 0) found.set(rule, items);
  }
  if (found.size === 0) return [];
  return all.flatMap((policy) =>
    [...(policy.ingress ?? []), ...(policy.egress ?? [])]
      .flatMap((rule) => found.get(rule) ?? [])
      .map((item) => ({ ...item, policy })),
  );
}

const bySelector = memoize((cluster: Cluster) => selectorIndex(policies(cluster), ({ selector }) => selector));

/** The policies that isolate a pod in one direction, or may. */
export function policiesOn(cluster: Cluster, pod: Pod, direction: Direction): Policy[] {
  return bySelector(cluster)(pod.namespace, pod.labels).filter((policy) => policy[direction]);
}
