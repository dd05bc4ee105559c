/** All policies of a cluster, compiled for one engine. */
import type { Cni } from '../../model/declarations';
import { textAt } from '../../model/json';
import type { Cluster } from '../cluster';
import { cached, concatMap, indexBy, mapped, memoize } from '../cluster/collections';
import { meshModeOf, usesAmbient } from '../cluster/mesh';
import { declaredPorts, type Pod } from '../cluster/pods';
import type { Direction } from '../cluster/policies';
import { POLICY_DIALECTS } from '../dialects';
import { type Applied, type Chain, toChain } from './chain';
import { Classes, type PeerClass } from './classes';
import { type Engine, ENGINES } from './engines';
import type { Layer, Peer, Policy, PolicyDialect, Ports } from './policy';

function compile(dialect: PolicyDialect, cluster: Cluster, cni: Cni | 'none'): Policy[] {
  const policies = dialect.compile(cluster, cni);
  if (cni === 'none') return policies.filter(({ tier }) => tier.layer === 'mesh');
  if (cni === 'portable' || !dialect.enforcedBy || dialect.enforcedBy.includes(cni)) return policies;
  return policies.map((policy) => ({ ...policy, doubt: `${cni} does not enforce its kind, but another plugin may` }));
}

function peersOf(policies: readonly Policy[]): Peer[] {
  const peers = new Set<Peer>();
  for (const { subject, rules } of policies) {
    peers.add(subject);
    for (const rule of rules) peers.add(rule.peer).add(rule.subject ?? subject);
  }
  return [...peers];
}

/** The ports of a pod that a rule may mean by one of these names. */
function portsNamed(pod: Pod, names: ReadonlySet<string>): string {
  if (names.size === 0) return '';
  const named = declaredPorts(pod).filter((port) => names.has(textAt(port, 'name') ?? ''));
  return pod.spec.containers
    ? JSON.stringify(named.map((port) => [port.name, port.protocol ?? 'TCP', port.containerPort]))
    : '?';
}

type Chains = Readonly<Record<Direction, Readonly<Record<Layer, Chain>>>>;

function toLayers({ network, mesh }: Readonly<Record<Layer, readonly Applied[]>>): Record<Layer, Chain> {
  return { network: toChain(network), mesh: toChain(mesh) };
}

export class Network {
  readonly engine: Engine;
  readonly policies: readonly Policy[];
  readonly classes: Classes;
  /** Whether any rule lets through DNS queries for some names only. */
  readonly readsQueries: boolean;
  private readonly bySubject: ReadonlyMap<string, readonly Policy[]>;
  private readonly chains = new Map<PeerClass, Chains>();
  private readonly bySubjects = new Map<string, Chains>();

  constructor(
    readonly cluster: Cluster,
    readonly cni: Cni | 'none',
  ) {
    const compiled = POLICY_DIALECTS.map((dialect) => ({ dialect, policies: compile(dialect, cluster, cni) }));
    this.engine = ENGINES[cni];
    this.policies = concatMap(compiled, ({ policies }) => policies);
    this.bySubject = indexBy(this.policies, ({ subject }) => subject.key);
    const lists = new Set<Ports>();
    for (const { rules } of this.policies) for (const { ports } of rules) lists.add(ports);
    this.readsQueries = [...lists].some(({ readsQueries }) => readsQueries);
    const names = new Set([...lists].flatMap((ports) => ports.names ?? []));
    const traits = new Set(compiled.flatMap(({ dialect, policies }) => (policies.length > 0 && dialect.traits) || []));
    // Whether a connection is tunnelled changes the port that the network sees, with or without a policy of Istio's.
    if (usesAmbient(cluster)) traits.add(meshModeOf);
    const readers = [...traits];
    const traitsOf = (pod: Pod): string =>
      portsNamed(pod, names) + mapped(readers, (read) => read(cluster, pod)).join();
    this.classes = new Classes(cluster, peersOf(this.policies), traitsOf);
  }

  /** Classes to which the same policies apply share their chains. */
  chainsOf(subject: PeerClass): Chains {
    return this.chains.get(subject) ?? this.findChains(subject);
  }

  private findChains(subject: PeerClass): Chains {
    let signature = '';
    subject.matches.forEach((truth, key) => {
      if (this.bySubject.has(key)) signature += `${this.classes.markOf(key, truth)} `;
    });
    const chains = cached(this.bySubjects, signature, () => this.toChains(subject));
    this.chains.set(subject, chains);
    return chains;
  }

  private toChains({ matches }: PeerClass): Chains {
    const applied: Record<Direction, Record<Layer, Applied[]>> = {
      egress: { network: [], mesh: [] },
      ingress: { network: [], mesh: [] },
    };
    matches.forEach((truth, key) => {
      for (const policy of this.bySubject.get(key) ?? []) {
        applied[policy.direction][policy.tier.layer].push({ policy, applies: policy.doubt ? 'unknown' : truth });
      }
    });
    return { egress: toLayers(applied.egress), ingress: toLayers(applied.ingress) };
  }
}

const networks = memoize<Cluster, Map<string, Network>>(() => new Map());

/** Without `cni`, the cluster's own engine, or `portable` where the input does not name one. */
export function networkOf(cluster: Cluster, cni = cluster.facts.cni ?? 'portable'): Network {
  return cached(networks(cluster), cni, () => new Network(cluster, cni));
}
