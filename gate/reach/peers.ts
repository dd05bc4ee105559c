/** The peers that several dialects share. */
import { type Labels } from '../../model/json';
import { NAMESPACE_LABEL } from '../../model/objects';
import type { Cluster } from '../cluster';
import { addressSetOf } from '../cluster/address-sets';
import { cached, mapped, memoize } from '../cluster/collections';
import { type BlockTest, blockTest, type IpBlock } from '../cluster/ip-blocks';
import { JsonMap } from '../cluster/json-map';
import { ANY_NODE, describeLocation, isOnNode, type Location, nodes } from '../cluster/locations';
import { onHostNetwork, type Pod } from '../cluster/pods';
import {
  describeSelector,
  namespaceLabels,
  pairsOf,
  requiredPairs,
  type Selector,
  selects,
  selectsNamespace,
} from '../cluster/selectors';
import { backendsOf, type Service } from '../cluster/services';
import { all, type Truth } from '../cluster/truth';
import type { Peer } from './policy';

export const ANYWHERE: Peer = { key: 'anywhere', test: () => true, why: () => '', closeness: () => 4 };

/** A peer of one dialect's own. `what` names what it selects, and must differ for peers that select different things. */
export function peerOf(what: string, test: Peer['test'], more: Partial<Peer> = {}): Peer {
  const why = (location: Location): string =>
    `it selects ${what}, which ${test(location) ? 'may or may not include' : 'does not include'} ${describeLocation(location)}`;
  return { key: what, test, why, closeness: (location) => (test(location) ? 5 : 0), ...more };
}

/** Narrows a peer. `name` tells the condition from others, and `why` says why a location does not meet it. */
export function narrowed(peer: Peer, name: string, condition: Peer['test'], why: Peer['why']): Peer {
  return {
    ...peer,
    key: `${peer.key} and ${name}`,
    test: (location) => {
      const selected = peer.test(location);
      return selected && all([selected, condition(location)]);
    },
    why: (location, packet) => (peer.test(location) && condition(location) !== true ? why : peer.why)(location, packet),
  };
}

/** The index files a peer that needs a namespace's label under this too, for the namespaces that the input lacks. */
export const UNKNOWN_NAMESPACE = 'namespace ?';

/** What the index knows of all pods in a namespace. Peers state the same words in `tokens`. */
export function namespaceTokens(cluster: Cluster, namespace: string): string[] {
  const labels = namespaceLabels(cluster, namespace);
  return [
    'pod',
    `in ${namespace}`,
    ...(labels ? pairsOf(labels).map((pair) => `namespace ${pair}`) : [UNKNOWN_NAMESPACE]),
  ];
}

/** What it knows besides of a pod that has the label `pair`. */
export function labelTokens(namespace: string, pair: string): string[] {
  return [`in ${namespace} ${pair}`, `pod ${pair}`];
}

/** The tokens of pods with these labels, in one namespace or in those with these labels. The narrowest come first. */
export function podTokens(pods: Selector, namespaces: string | Selector): string[] {
  const outer = typeof namespaces === 'string' ? [] : requiredPairs(namespaces);
  const name =
    typeof namespaces === 'string'
      ? namespaces
      : outer.find((pair) => pair.startsWith(`${NAMESPACE_LABEL}=`))?.slice(NAMESPACE_LABEL.length + 1);
  const scope = name === undefined ? 'pod' : `in ${name}`;
  const labels = mapped(requiredPairs(pods), (pair) => `${scope} ${pair}`);
  const tokens = name === undefined ? labels.concat(outer.map((pair) => `namespace ${pair}`)) : labels;
  return tokens.length > 0 ? tokens : [scope];
}

function newPodsPeer(
  key: string,
  cluster: Cluster,
  namespaces: string | Selector,
  pods: Selector,
  hostNetwork: Truth,
): Peer {
  const inNamespace = ({ namespace }: Pod): Truth =>
    typeof namespaces === 'string' ? namespace === namespaces : selectsNamespace(cluster, namespaces, namespace);
  const test = ({ pod }: Location): Truth =>
    pod !== undefined && all([inNamespace(pod), selects(pods, pod.labels), !onHostNetwork(pod) || hostNetwork]);
  const why = (location: Location): string => {
    const { pod } = location;
    if (!pod) return `it selects pods, and ${describeLocation(location)} is no pod's`;
    if (inNamespace(pod) !== true) {
      if (typeof namespaces === 'string')
        return `without a namespaceSelector it selects pods in ${namespaces} only, not in ${pod.namespace}`;
      const verb = inNamespace(pod) ? 'cannot be judged against the labels of' : 'does not match';
      return `namespaceSelector ${describeSelector(namespaces)} ${verb} namespace ${pod.namespace}`;
    }
    const missed = pods.filter((requirement) => selects([requirement], pod.labels) !== true);
    if (missed.length === 0)
      return `${pod.title} is on the host network, where ${hostNetwork ? 'most engines match no selector' : 'no selector matches it'}`;
    const verb = selects(pods, pod.labels) ? 'cannot be judged against' : 'does not match';
    return `podSelector ${describeSelector(missed)} ${verb} ${pod.title}`;
  };
  const closeness = (location: Location): number => {
    const { pod } = location;
    if (!pod) return -3;
    return (
      (inNamespace(pod) ? 2 : 0) + (pods.length > 0 && selects(pods, pod.labels) ? 3 : 0) + (test(location) ? 2 : 0)
    );
  };
  return { key, test, why, closeness, tokens: podTokens(pods, namespaces) };
}

const shared = memoize<Cluster, Map<string, Peer>>(() => new Map());

const keyOf = memoize((selector: Selector): string =>
  selector.map(({ key, operator, values }) => `${key}\t${operator}\t${values.join('\t')}`).join('\n'),
);

const podsPeers = memoize<Cluster, JsonMap<Peer>>(() => new JsonMap());

/** Pods in one namespace, or in those that a selector matches. `hostNetwork` says whether pods on it count. */
export function podsPeer(
  cluster: Cluster,
  namespaces: string | Selector,
  pods: Selector,
  hostNetwork: Truth = false,
): Peer {
  const where = typeof namespaces === 'string' ? namespaces : keyOf(namespaces);
  const entry = podsPeers(cluster).at(hostNetwork).at(keyOf(pods)).at(where);
  entry.value ??= newPodsPeer(
    `pods ${hostNetwork} (${where}) (${keyOf(pods)})`,
    cluster,
    namespaces,
    pods,
    hostNetwork,
  );
  return entry.value;
}

/** The key of the peer that selects every pod. */
export const EVERY_POD = 'pods false () ()';

/** Addresses. `what` is how the policy writes them, such as `ipBlock 10.0.0.0/8`. */
export function addressPeer(
  key: string,
  what: string,
  { holds, addresses, named }: BlockTest,
  without?: BlockTest,
): Peer {
  // A rule written for the other side of the Service translation is the likeliest to have been meant.
  const otherSide: (...args: Parameters<Peer['why']>) => Location | undefined = (location, { dialled, to }) =>
    dialled && [dialled.location, to].find((each) => each !== location && holds(each) === true);
  return {
    ...{ key, addresses, named, test: holds },
    closeness: (location, packet) => (holds(location) ? 5 : otherSide(location, packet) ? 6 : 0),
    why: (location, packet) => {
      const [seen, other] = [describeLocation(location), otherSide(location, packet)];
      if (holds(location))
        return `the address of ${seen} is not known before run time, so ${what} may or may not hold it`;
      if (other) return `${what} holds ${describeLocation(other)}, but the packet is addressed to ${seen}`;
      return `${what} ${without?.holds(location) ? 'excepts' : 'does not hold'} ${seen}`;
    },
  };
}

/** `field` is the dialect's word for a block. */
export function blockPeer(cluster: Cluster, field: string, block: IpBlock): Peer {
  const key = `${field} ${block.cidr} except ${block.except.join(' ')}`;
  return cached(shared(cluster), key, () =>
    addressPeer(key, `${field} ${block.cidr}`, blockTest(cluster, block), blockTest(cluster, { ...block, except: [] })),
  );
}

/** The nodes with these labels, and with them the pods on their network. */
export function nodesPeer(cluster: Cluster, selector: Selector): Peer {
  const test = (location: Location): Truth => {
    const labels: Labels | undefined = location.node?.labels;
    return all([isOnNode(cluster, location), labels ? selects(selector, labels) : selector.length === 0 || 'unknown']);
  };
  return peerOf(`nodes with ${describeSelector(selector)}`, test, { named: nodeLocations(cluster) });
}

/** Each node of the input, or one that stands for all where it has none. */
export const nodeLocations = memoize((cluster: Cluster): Location[] =>
  nodes(cluster).length > 0 ? nodes(cluster).map((node) => ({ node, ip: node.ips[0] })) : [ANY_NODE],
);

/** Names outside the cluster. `matches` is the dialect's own reading of the wildcards in `pattern`. */
export function namePeer(field: string, pattern: string, matches: (name: string) => Truth): Peer {
  return peerOf(`${field} ${pattern}`, ({ name }) => name !== undefined && matches(name), {
    named: [{ name: pattern }],
    tokens: ['name'],
  });
}

/** A name, or with `*.` in front every name below it at any depth. */
export function domainPeer(field: string, text: string): Peer {
  const pattern = text.toLowerCase().replace(/\.$/, '');
  if (pattern.startsWith('<')) return namePeer(field, pattern, () => 'unknown');
  return namePeer(
    field,
    pattern,
    (name) => name === pattern || (pattern.startsWith('*') && name.endsWith(pattern.slice(1))),
  );
}

/** What stands behind a Service: the pods that it selects, or the addresses that its Endpoints list. */
export function backendsPeer(cluster: Cluster, service: Service): Peer {
  const what = `the backends of ${service.title}`;
  if (service.selector.length > 0) {
    const { test, tokens } = podsPeer(cluster, service.namespace, service.selector, true);
    return peerOf(what, test, { tokens });
  }
  const backends = backendsOf(cluster, service);
  const apiServer = backends.some((each) => each.apiServer);
  const test = (location: Location): Truth =>
    apiServer
      ? location.apiServer === true
      : location.ip !== undefined && backends.some(({ ip }) => ip === location.ip);
  const addresses = [addressSetOf(backends.flatMap(({ ip }) => ip ?? []))];
  return peerOf(what, test, apiServer ? { named: [{ apiServer }] } : { addresses });
}
