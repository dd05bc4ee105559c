/** Kubernetes's NetworkPolicy as each engine reads it, and the ApplicationNetworkPolicy of EKS, which adds names to it. */
import type { Cni } from '../../model/declarations';
import { CLUSTER_DNS } from '../../model/endpoint';
import { textAt } from '../../model/json';
import { NETWORK_POLICY } from '../../model/kinds';
import type { Cluster } from '../cluster';
import { addressSet, type AddressSet } from '../cluster/address-sets';
import { cached, concatMap, indexBy, mapped, memoize } from '../cluster/collections';
import { contains, subtract, union, unionOf } from '../cluster/intervals';
import { type IpBlock, setHolds } from '../cluster/ip-blocks';
import { declaredPorts, isOwnerless, pods, podsMatching } from '../cluster/pods';
import {
  type Direction,
  DIRECTIONS,
  type Peer as StatedPeer,
  policies,
  type Policy as StatedPolicy,
  type PolicyRule,
  readPolicy,
} from '../cluster/policies';
import { labelsOf, selects } from '../cluster/selectors';
import { selectedPods, serviceNamed } from '../cluster/services';
import { type Engine, ENGINES } from '../reach/engines';
import { addressPeer, ANYWHERE, blockPeer, domainPeer, narrowed, podsPeer } from '../reach/peers';
import { type Packet, type Peer, type Policy, type PolicyDialect, type Ports, type Rule, TIERS } from '../reach/policy';
import { describeEntries, EVERY_PORT, isNamed, namedPorts, portList } from '../reach/port-lists';
import { either, holdsAt, NOTHING, onePort, portAt, PROTOCOLS, provided, type Reach, surely } from '../reach/ports';
import { outsideOnly } from './cilium-addresses';
import { unreadable } from './unreadable';

const APPLICATION_POLICY = 'ApplicationNetworkPolicy.networking.k8s.aws';

/** The place of NetworkPolicy among Calico's own policies. */
export const NETWORK_POLICY_ORDER = 1000;

interface Scope {
  readonly cluster: Cluster;
  readonly cni: Cni | 'none';
  readonly engine: Engine;
  readonly policy: StatedPolicy;
  readonly direction: Direction;
  readonly subject: Peer;
  /** The compiled rules that mean the same in every policy. */
  readonly shared: Map<PolicyRule, Rule[]>;
}

/** Kubernetes leaves open whether selectors see pods on the host network. None of the named engines lets them. */
const seesHostNetwork = (cni: Scope['cni']): 'unknown' | false => cni === 'portable' && 'unknown';

/** One set for all blocks of a rule, in which the longest prefix decides. So an `except` narrows the other blocks too. */
function mergedBlocks({ cluster, cni }: Scope, blocks: readonly IpBlock[]): Peer | undefined {
  const entries = blocks.flatMap(({ cidr, except }) =>
    [cidr, ...except].map((text, place) => ({ set: addressSet(text) ?? [], adds: place === 0 })),
  );
  if (blocks.length < 2 || entries.every(({ adds }) => adds) || entries.some(({ set }) => set.length === 0))
    return undefined;
  const size = ([start = 0n, end = 0n]: AddressSet): bigint => end - start;
  const set = entries
    .sort((a, b) => Number(size(b.set) - size(a.set)))
    .reduce<AddressSet>((sum, entry) => (entry.adds ? union : subtract)(sum, entry.set), []);
  const what = `the one set in which ${cni} merges the rule's ipBlocks and their exceptions`;
  return addressPeer(`${what} ${set.join()}`, what, {
    addresses: [set],
    holds: (location) => setHolds(cluster, set, location),
  });
}

const seeingFrontend = memoize((peer: Peer): Peer => ({ ...peer, seesFrontend: true }));

function blockPeers(scope: Scope, blocks: readonly IpBlock[]): Peer[] {
  const { cluster, engine } = scope;
  const merged = engine.mergesBlocks ? mergedBlocks(scope, blocks) : undefined;
  return (merged ? [merged] : blocks.map((block) => blockPeer(cluster, 'ipBlock', block))).map((peer) =>
    engine.blocksSkipCluster ? outsideOnly(cluster, peer) : seeingFrontend(peer),
  );
}

/** Before translation, an address and its port are the Service's. A name means nothing there. */
function onServicePort(ports: Ports, numbered: Ports): Ports {
  const match = (packet: Packet): Reach => {
    const { dialled, untranslated } = packet;
    if (!dialled || !untranslated) return ports.match(packet);
    const { protocol, port, targetPort } = dialled;
    return provided(holdsAt(numbered.match(packet), portAt(protocol, port)), surely(onePort(protocol, targetPort)));
  };
  const why: Ports['why'] = (packet, protocol, port) =>
    packet.untranslated && packet.dialled
      ? numbered
          .why({ ...packet, to: {} }, protocol, packet.dialled.port)
          .replace(', not ', ", not the Service's port ")
      : ports.why(packet, protocol, port);
  return { names: ports.names, match, why };
}

/** The rule's ports without those that it gives by name. */
function withoutNames({ cluster, cni }: Scope, { ports: entries }: PolicyRule, extra = NOTHING): Ports {
  const [numbers, named] = [entries.filter((entry) => !isNamed(entry)), entries.filter(isNamed)];
  const list = portList(cluster, numbers);
  if (named.length === 0) return list;
  return {
    match: (packet) => (numbers.length > 0 ? either(list.match(packet), extra) : extra),
    why: (packet, protocol, port) =>
      packet.to.pod && contains(namedPorts(packet.to.pod, named), portAt(protocol, port))
        ? `it gives the port by its name (${describeEntries(named)}), which ${cni} does not resolve here`
        : portList(cluster, entries).why(packet, protocol, port),
  };
}

/** The VPC CNI admits a ClusterIP by the Service's selector, and with ports only if the two ports are equal. */
function matchingServices({ cni }: Scope, ports: Ports, peer?: StatedPeer): Ports {
  const obstacle = ({ dialled, untranslated, promised }: Packet): string | undefined => {
    if (!dialled || !untranslated) return undefined;
    const { service, port, targetPort } = dialled;
    if (ports !== EVERY_PORT && promised && port !== targetPort)
      return `${cni} needs a Service's port to equal the pod's, and ${service.title} maps ${port} to ${targetPort}`;
    return peer?.pods && selects(peer.pods, labelsOf(service.selector)) === false
      ? `${cni} admits a ClusterIP only if the podSelector matches the Service's own selector`
      : undefined;
  };
  return {
    ...ports,
    match: (packet) => (obstacle(packet) ? NOTHING : ports.match(packet)),
    why: (packet, protocol, port) => obstacle(packet) ?? ports.why(packet, protocol, port),
  };
}

const podsByPortName = memoize((cluster: Cluster) => {
  const dns = serviceNamed(cluster, CLUSTER_DNS);
  return indexBy([...pods(cluster), ...(dns ? selectedPods(cluster, dns) : [])], (pod) =>
    PROTOCOLS.flatMap((protocol) => declaredPorts(pod, protocol).map((port) => `${textAt(port, 'name')}/${protocol}`)),
  );
});

/** Where all of a rule's ports are names that none of its pods has, kube-router is left with no ports, and opens all. */
function losesItsPorts(
  { cluster, direction, subject }: Scope,
  { ports }: PolicyRule,
  selectors: readonly Peer[],
): boolean {
  if (ports.length === 0 || !ports.every(isNamed)) return false;
  const owners = direction === 'ingress' ? [subject] : selectors;
  return !ports.some(({ port, protocol }) =>
    podsByPortName(cluster)
      .get(`${port}/${protocol}`)
      ?.some((pod) => owners.some((peer) => peer.test({ pod }))),
  );
}

function portsOfAnyPeer(scope: Scope, rule: PolicyRule): Ports {
  const { cluster, engine, direction, policy } = scope;
  const named = rule.ports.filter(isNamed);
  if (engine.resolvesNamesPerRule && direction === 'egress' && named.length > 0) {
    // With no peer to ask, the names are looked up among the pods of the policy's own namespace.
    const found = podsMatching(cluster, policy.namespace, []).map((pod) => namedPorts(pod, named));
    return withoutNames(scope, rule, surely(unionOf(found)));
  }
  const ports = portList(cluster, rule.ports);
  if (!engine.matchesServices || ports === EVERY_PORT) return ports;
  return matchingServices(scope, onServicePort(ports, ports));
}

function compileRule(scope: Scope, rule: PolicyRule): Rule[] {
  const { cluster, cni, engine, direction, policy } = scope;
  const { field, peers } = rule;
  if (!rule.readable) return unreadable(field, 'allow');
  const allow = (peer: Peer, ports: Ports): Rule => ({ action: 'allow', peer, ports, field });
  if (peers.length === 0) return [allow(ANYWHERE, portsOfAnyPeer(scope, rule))];

  const ports = portList(cluster, rule.ports);
  const labelled = peers.filter(({ block, domainNames }) => !block && !domainNames);
  const selectors = mapped(labelled, (stated) => ({
    stated,
    peer: podsPeer(cluster, stated.namespaces ?? policy.namespace, stated.pods ?? [], seesHostNetwork(cni)),
  }));
  const opensAll =
    engine.resolvesNamesPerRule &&
    selectors.length > 0 &&
    losesItsPorts(
      scope,
      rule,
      selectors.map(({ peer }) => peer),
    );
  const byLabel = mapped(selectors, ({ stated, peer }) =>
    allow(peer, opensAll ? EVERY_PORT : engine.matchesServices ? matchingServices(scope, ports, stated) : ports),
  );
  if (selectors.length === peers.length) return byLabel;
  const byName = peers.flatMap(({ domainNames = [] }) =>
    domainNames.map((name) => allow(domainPeer('domainNames', name), ports)),
  );
  const blocks = peers.flatMap(({ block }) => block ?? []);

  const numbered = withoutNames(scope, rule);
  const own = engine.blocksSkipNamedPorts && (direction === 'egress' || engine.matchesServices) ? numbered : ports;
  const seen = own === EVERY_PORT ? own : onServicePort(own, numbered);
  const blockPorts = engine.matchesServices ? matchingServices(scope, seen) : seen;
  return [...byLabel, ...byName, ...blockPeers(scope, blocks).map((peer) => allow(peer, blockPorts))];
}

/** A peer without a namespace and a port with a name are both looked up from the policy that has the rule. */
function dependsOnPolicy({ peers, ports }: PolicyRule): boolean {
  return peers.some((peer) => !peer.namespaces && !peer.block && !peer.domainNames) || ports.some(isNamed);
}

function compileRules(scope: Scope, stated: readonly PolicyRule[]): Rule[] {
  const compile = (rule: PolicyRule): Rule[] =>
    dependsOnPolicy(rule) ? compileRule(scope, rule) : cached(scope.shared, rule, () => compileRule(scope, rule));
  return concatMap(stated, compile);
}

function compilePolicy(cluster: Cluster, cni: Scope['cni'], policy: StatedPolicy, shared: Scope['shared']): Policy[] {
  const engine = ENGINES[cni];
  const selected = podsPeer(cluster, policy.namespace, policy.selector, seesHostNetwork(cni));
  const subject = engine.needsOwners
    ? narrowed(
        selected,
        'owned',
        ({ pod }) => (pod && isOwnerless(pod) ? 'unknown' : true),
        () => `${cni} may not enforce policies on a pod without an owner`,
      )
    : selected;
  const foreign = policy.kind === APPLICATION_POLICY && cni !== 'portable' && cni !== 'aws-vpc-cni';
  const doubt = foreign ? `${cni} does not enforce its kind` : undefined;
  return DIRECTIONS.filter((direction) => policy[direction]).map((direction) => ({
    source: policy,
    direction,
    tier: TIERS.default,
    priority: NETWORK_POLICY_ORDER,
    subject,
    isolates: true,
    rules: compileRules({ cluster, cni, engine, policy, direction, subject, shared }, policy[direction] ?? []),
    doubt,
  }));
}

export const networkPolicy: PolicyDialect = {
  reads: [NETWORK_POLICY, APPLICATION_POLICY],
  compile: (cluster, cni) => {
    const shared = new Map<PolicyRule, Rule[]>();
    const stated = [...policies(cluster), ...cluster.all(APPLICATION_POLICY).map((each) => readPolicy(cluster, each))];
    return concatMap(stated, (policy) => compilePolicy(cluster, cni, policy, shared));
  },
};
