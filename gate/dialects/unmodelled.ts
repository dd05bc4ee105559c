/** Network kinds that we do not model, and charts that were not rendered. Whatever one of them could touch is unknown. */
import { at, type Json, labelsAt, listAt, textAt } from '../../model/json';
import type { Cluster, Stored } from '../cluster';
import { isOutside } from '../cluster/locations';
import { isInMesh, meshConfigOf, meshModeOf, usesAmbient } from '../cluster/mesh';
import { type Pod, pods } from '../cluster/pods';
import { type Direction, DIRECTIONS } from '../cluster/policies';
import { labelSelector, mapSelector, namespaceLabels } from '../cluster/selectors';
import { servicesSelecting, STOCK_DNS_POD } from '../cluster/services';
import { type Workload, workloads } from '../cluster/workloads';
import { ANYWHERE, narrowed, peerOf, podsPeer } from '../reach/peers';
import { type Peer, type Policy, type PolicyDialect, type Rule, type Tier, TIERS } from '../reach/policy';
import { EVERY_PORT } from '../reach/port-lists';
import { NETWORK_POLICY_ORDER } from './network-policy';

/** What an object could touch. */
interface Extent {
  /** @default - the pods of its namespace, or all pods if it has none */
  readonly subject?: Peer;
  /** @default - any other end */
  readonly peer?: Peer;
  /** @default - both */
  readonly directions?: readonly Direction[];
  /** It may allow what another policy denies. @default false - it can only deny */
  readonly opens?: boolean;
  /** @default - the first of the network layer */
  readonly tier?: Tier;
}

const MESH: Tier = { layer: 'mesh', name: 'first', order: -Infinity };

type ExtentOf = (cluster: Cluster, stored: Stored, spec: Json | undefined) => Extent | undefined;

const selecting = (cluster: Cluster, { namespace }: Stored, selector: Json | undefined): Peer =>
  podsPeer(cluster, namespace || [], labelSelector(cluster, selector));

const withRules = (spec: Json | undefined): Direction[] => DIRECTIONS.filter((each) => listAt(spec, each).length > 0);

/** Pods on a network of their own still reach each other, as NetworkPolicy allows. */
function ownNetwork(subject: Peer): Extent {
  return {
    subject,
    peer: peerOf(`all but ${subject.key}`, (location) => location.pod === undefined || subject.test(location) !== true),
  };
}

const isPrimary = (network: Json | undefined): boolean =>
  ['layer2', 'layer3'].some((topology) => textAt(network, topology, 'role') === 'Primary');

const firewall: ExtentOf = (cluster) => ({
  directions: ['egress'],
  peer: peerOf('all that is outside the cluster', (location) => !location.pod || isOutside(cluster, location)),
});
const antrea: ExtentOf = (_, __, spec) => ({ directions: withRules(spec), opens: true });
const everyServer: ExtentOf = (cluster) => ({
  subject: podsPeer(cluster, [], []),
  directions: ['ingress'],
  tier: MESH,
});
const secondary: ExtentOf = () => undefined;

const KINDS: Readonly<Record<string, ExtentOf>> = {
  'UserDefinedNetwork.k8s.ovn.org': (cluster, { namespace }, spec) =>
    isPrimary(spec) ? ownNetwork(podsPeer(cluster, namespace, [])) : undefined,
  'ClusterUserDefinedNetwork.k8s.ovn.org': (cluster, _, spec) =>
    isPrimary(at(spec, 'network'))
      ? ownNetwork(podsPeer(cluster, labelSelector(cluster, at(spec, 'namespaceSelector')), []))
      : undefined,
  'EgressFirewall.k8s.ovn.org': firewall,
  'EgressNetworkPolicy.network.openshift.io': firewall,
  'NetworkPolicy.crd.antrea.io': antrea,
  'ClusterNetworkPolicy.crd.antrea.io': antrea,
  'Subnet.kubeovn.io': (_, __, spec) =>
    at(spec, 'private') === true || listAt(spec, 'acls').length > 0 ? {} : undefined,
  'Vpc.kubeovn.io': (_, { name }) => (name === 'ovn-cluster' ? undefined : {}),
  'SecurityGroup.kubeovn.io': () => ({}),
  'SecurityGroupPolicy.vpcresources.k8s.aws': (cluster, stored, spec) => ({
    subject: selecting(cluster, stored, at(spec, 'podSelector')),
  }),
  'FQDNNetworkPolicy.networking.gke.io': (cluster, stored, spec) => ({
    subject: selecting(cluster, stored, at(spec, 'podSelector')),
    directions: ['egress'],
    opens: true,
  }),
  'KubeArmorPolicy.security.kubearmor.com': (cluster, stored, spec) =>
    at(spec, 'network') ? { subject: selecting(cluster, stored, at(spec, 'selector')) } : undefined,
  'Server.policy.linkerd.io': (cluster, stored, spec) => ({
    subject: selecting(cluster, stored, at(spec, 'podSelector')),
    directions: ['ingress'],
    tier: MESH,
  }),
  'EgressNetwork.policy.linkerd.io': firewall,
  'MeshTrafficPermission.kuma.io': everyServer,
  'TrafficPermission.kuma.io': everyServer,
  'ServiceIntentions.consul.hashicorp.com': everyServer,
  'TrafficTarget.access.smi-spec.io': everyServer,
  // Only a filter that authorizes can change who gets through.
  'EnvoyFilter.networking.istio.io': (cluster, { namespace }, spec) => {
    const scope = namespace === meshConfigOf(cluster).rootNamespace ? [] : namespace;
    const selected = podsPeer(cluster, scope, mapSelector(cluster, at(spec, 'workloadSelector', 'labels')));
    const subject = narrowed(
      selected,
      'in the mesh',
      ({ pod }) => isInMesh(cluster, pod),
      () => '',
    );
    return /\.(rbac|ext_authz)\b/.test(JSON.stringify(spec ?? {}))
      ? { subject, directions: ['ingress'], tier: MESH }
      : undefined;
  },
  // These govern a pod's further interfaces, and never the cluster network.
  'MultiNetworkPolicy.k8s.cni.cncf.io': secondary,
};

/** Kinds of other projects that have never been heard of here, going by their names. Calico's staged ones enforce nothing. */
const SOUNDS_LIKE_POLICY = /^(?!Staged)\w*NetworkPolicy\./;

const NOT_MODELLED = 'its kind is not modelled';

function standIn(source: Policy['source'], doubt: string, subject: Peer, extent: Extent): Policy[] {
  const { peer = ANYWHERE, directions = DIRECTIONS, opens, tier = TIERS.first } = extent;
  const actions: Rule['action'][] = opens ? ['deny', 'allow'] : ['deny'];
  const rules = actions.map((action) => ({ action, peer, ports: EVERY_PORT, field: [] }));
  return directions.map((direction) => ({
    source,
    doubt,
    subject,
    direction,
    tier,
    rules,
    priority: 0,
    isolates: false,
  }));
}

function foreignKinds(cluster: Cluster, modelled: ReadonlySet<string>): Policy[] {
  const unheardOf = cluster.kinds.filter(
    (kind) => SOUNDS_LIKE_POLICY.test(kind) && !modelled.has(kind) && !(kind in KINDS),
  );
  return cluster.all(...Object.keys(KINDS), ...unheardOf).flatMap((stored) => {
    const extentOf: ExtentOf = KINDS[stored.kind] ?? (() => ({ opens: true }));
    const extent = extentOf(cluster, stored, stored.object.spec);
    // Without its CRD, a kind that has no namespace is taken to be in `default`.
    const everywhere = !textAt(stored.object, 'metadata', 'namespace') || stored.origin.assumedNamespace;
    const subject = extent?.subject ?? podsPeer(cluster, (!everywhere && stored.namespace) || [], []);
    return extent ? standIn(stored, NOT_MODELLED, subject, extent) : [];
  });
}

/** Labels and annotations that put pods under a network or mesh that we do not model. */
function markedNamespaces(cluster: Cluster): Policy[] {
  return cluster.all('Namespace').flatMap((source) => {
    const { labels, annotations } = source.object.metadata;
    const subject = podsPeer(cluster, source.name, []);
    const inbound = textAt(annotations, 'config.linkerd.io/default-inbound-policy') ?? 'all-unauthenticated';
    if (inbound !== 'all-unauthenticated' && inbound !== 'audit')
      return standIn(source, "Linkerd's inbound policies are not modelled", subject, {
        directions: ['ingress'],
        tier: MESH,
      });
    const defined = cluster.all('UserDefinedNetwork.k8s.ovn.org', 'ClusterUserDefinedNetwork.k8s.ovn.org').length > 0;
    const isolated = !defined && at(labels, 'k8s.ovn.org/primary-user-defined-network') !== undefined;
    return isolated
      ? standIn(source, 'it has a primary UserDefinedNetwork, whose kind is not modelled', subject, ownNetwork(subject))
      : [];
  });
}

const POD_MARKS = [
  {
    key: 'v1.multus-cni.io/default-network',
    harmless: [],
    doubt: 'it replaces the cluster network with one that is not modelled',
  },
  {
    key: 'config.linkerd.io/default-inbound-policy',
    harmless: ['all-unauthenticated', 'audit'],
    doubt: "Linkerd's inbound policies are not modelled",
  },
];

function markedPods(cluster: Cluster): Policy[] {
  const annotated = workloads(cluster).filter(({ template }) => at(template.metadata, 'annotations'));
  return POD_MARKS.flatMap(({ key, harmless, doubt }) => {
    const isMarked = (workload?: Workload): boolean => {
      const value = textAt(workload?.template, 'metadata', 'annotations', key);
      return value !== undefined && !harmless.includes(value);
    };
    const origin = annotated.find(isMarked)?.origin;
    const subject = peerOf(key, ({ pod }) => isMarked(pod?.workload), { tokens: ['pod'] });
    return origin ? standIn({ title: `the annotation ${key}`, origin }, doubt, subject, {}) : [];
  });
}

const WAYPOINT = 'istio.io/use-waypoint';

/** A waypoint enforces policies of its own, and then dials the pod under its own address and identity. */
function waypoints(cluster: Cluster): Policy[] {
  if (!usesAmbient(cluster)) return [];
  const hasWaypoint = (pod: Pod): boolean => {
    const services = servicesSelecting(cluster, pod).map(({ stored }) =>
      labelsAt(stored?.object, 'metadata', 'labels'),
    );
    const named = [pod.labels, ...services, namespaceLabels(cluster, pod.namespace)]
      .map((labels) => labels?.[WAYPOINT])
      .find(Boolean);
    return named !== undefined && named !== 'none' && meshModeOf(cluster, pod) === 'ambient';
  };
  const origin = pods(cluster).find(hasWaypoint)?.workload?.origin;
  if (!origin) return [];
  const subject = peerOf('pods behind a waypoint', ({ pod }) => !!pod && hasWaypoint(pod), { tokens: ['pod'] });
  const peer = peerOf('pods in the mesh', ({ pod }) => isInMesh(cluster, pod), { tokens: ['pod'] });
  const doubt = 'traffic from the mesh passes it first, and waypoints are not modelled';
  return [TIERS.first, MESH].flatMap((tier) =>
    standIn({ title: 'a waypoint', origin }, doubt, subject, { peer, tier, directions: ['ingress'], opens: true }),
  );
}

/** For each namespace, one of the charts and other sources that fill it and were not rendered. */
function unrenderedByNamespace({ input, objects }: Cluster): Map<string, Policy['source']> {
  const { releases = [], unrendered = [] } = input;
  const found = new Map<string, Policy['source']>();
  const everywhere = unrendered.length > 0 ? [...new Set(objects.map(({ namespace }) => namespace || 'default'))] : [];
  for (const { subject, namespaces = everywhere, origin } of unrendered) {
    for (const namespace of namespaces) found.set(namespace, { title: subject, origin });
  }
  for (const { release, origin } of releases.filter(({ expanded }) => !expanded)) {
    found.set(release.namespace, { title: `release ${release.name}`, origin });
  }
  return found;
}

/** A source that was not rendered may bring NetworkPolicies. They could isolate a pod, or allow it more. */
function unrenderedSources(cluster: Cluster): Policy[] {
  return [...unrenderedByNamespace(cluster)].flatMap(([namespace, source]) => {
    // Cluster DNS that we only assume is taken to be stock in this respect too.
    const subject = narrowed(
      podsPeer(cluster, namespace, [], true),
      'not stock',
      ({ pod }) => pod !== STOCK_DNS_POD,
      () => '',
    );
    const doubt = 'it was not rendered here, so it may bring policies that are not in the input';
    const rules: Rule[] = [{ action: 'allow', peer: ANYWHERE, ports: EVERY_PORT, field: [] }];
    const shared = { subject, doubt, rules, tier: TIERS.default, priority: NETWORK_POLICY_ORDER, isolates: true };
    return DIRECTIONS.map((direction) => ({ ...shared, direction, source }));
  });
}

/** `modelled` are the kinds that the other dialects read. */
export function unmodelled(modelled: readonly string[]): PolicyDialect {
  return {
    reads: Object.keys(KINDS),
    compile: (cluster) => [
      ...foreignKinds(cluster, new Set(modelled)),
      ...[markedNamespaces, markedPods, waypoints, unrenderedSources].flatMap((find) => find(cluster)),
    ],
  };
}
