/** Sorts pods and other locations into classes that no policy tells apart, so that each class is judged once. */
import { hasPlaceholder } from '../../model/symbols';
import type { Cluster } from '../cluster';
import { addressAt, type AddressSet, FAMILIES } from '../cluster/address-sets';
import { best, cached, concatMap, distinctBy, indexBy } from '../cluster/collections';
import { rankOf } from '../cluster/intervals';
import type { Location } from '../cluster/locations';
import { onHostNetwork, type Pod, serviceAccountOf } from '../cluster/pods';
import { pairsOf } from '../cluster/selectors';
import type { Truth } from '../cluster/truth';
import { labelTokens, namespaceTokens, UNKNOWN_NAMESPACE } from './peers';
import type { Peer } from './policy';

export interface PeerClass {
  readonly id: number;
  /** The peers that select its members, or may, by their keys. */
  readonly matches: ReadonlyMap<string, Truth>;
}

/** Every address at which one of these sets starts or ends, in order. Addresses between two neighbours are alike. */
export function boundsOf(sets: readonly AddressSet[]): bigint[] {
  return [...new Set([...Object.values(FAMILIES), ...sets].flat())].sort((a, b) => (a < b ? -1 : 1));
}

const EVERYWHERE = 'everywhere';

export class Classes {
  readonly peers: readonly Peer[];
  private readonly places = new Map<string, number>();
  private readonly filed: ReadonlyMap<string, readonly Peer[]>;
  private readonly bounds: readonly bigint[];
  private readonly hasPlaceholders: boolean;
  /** The peers that may select a pod in a namespace, whatever its labels. */
  private readonly byNamespace = new Map<string, readonly Peer[]>();
  private readonly bySignature = new Map<string, PeerClass>();
  private readonly byOwner = new Map<object, Map<string, PeerClass>>();
  /** Of pods at their first address. One that has no address yet may still be dialled in either family. */
  private readonly byPod = {
    first: new Map<Pod, PeerClass>(),
    ipv4: new Map<Pod, PeerClass>(),
    ipv6: new Map<Pod, PeerClass>(),
  };
  private readonly byServiceAddress = new Map<string | undefined, PeerClass>();
  private readonly byServiceCell = new Map<string | number | undefined, PeerClass>();

  /** `traitsOf` gives what the rules read of a pod, besides which peers select it. */
  constructor(
    private readonly cluster: Cluster,
    peers: readonly Peer[],
    private readonly traitsOf: (pod: Pod) => string,
  ) {
    this.peers = distinctBy(peers, ({ key }) => key);
    this.hasPlaceholders = this.peers.some(({ key }) => hasPlaceholder(key));
    this.peers.forEach(({ key }, place) => this.places.set(key, place));
    this.bounds = boundsOf(this.peers.flatMap(({ addresses = [] }) => addresses));
    // Each peer is filed under its rarest token, so that a label which all of them need does not make every pod test all.
    let sharing: ReadonlyMap<string, readonly Peer[]> | undefined;
    const count = (token: string): number =>
      (sharing ??= indexBy(this.peers, ({ tokens = [] }) => tokens)).get(token)?.length ?? 0;
    this.filed = indexBy(this.peers, ({ tokens = [] }) => {
      const rarest = best(tokens, (token) => -count(token))[0] ?? EVERYWHERE;
      return rarest.startsWith('namespace ') ? [rarest, UNKNOWN_NAMESPACE] : rarest;
    });
  }

  of(location: Location): PeerClass {
    const { pod, ip, family } = location;
    if (!pod) {
      const { service, node, apiServer, name, addresses } = location;
      // Unless a placeholder names one, Services differ only in their addresses.
      if (service && !this.hasPlaceholders) return this.ofService(location);
      return this.shared(
        service ?? node ?? this,
        `${ip} ${family} ${apiServer} ${name} ${addresses?.join()}`,
        location,
      );
    }
    const known = ip === pod.ips[0] ? this.byPod[(ip === undefined && family) || 'first'] : undefined;
    const earlier = known?.get(pod);
    if (earlier) return earlier;
    // A template, or a pod without a controller, has no replica to share the work with.
    const alone = known && (pod.ips.length === 0 || pod.workload?.name === pod.name);
    const found = alone
      ? this.classify(location)
      : this.shared(pod.workload ?? pod, this.keyOf(pod, location), location);
    known?.set(pod, found);
    return found;
  }

  /** A number that stands in a signature for a peer that selects, or may. */
  markOf(key: string, selects: Truth): number {
    return 2 * (this.places.get(key) ?? 0) + Number(selects === true);
  }

  private ofService(location: Location): PeerClass {
    return cached(this.byServiceAddress, location.ip ?? location.family, () =>
      cached(this.byServiceCell, this.cellOf(location), () => this.classify(location)),
    );
  }

  private cellOf({ ip, family }: Location): string | number | undefined {
    return ip === undefined ? family : rankOf(this.bounds, addressAt(ip) ?? -1n);
  }

  private keyOf(pod: Pod, location: Location): string {
    const spec = `${serviceAccountOf(pod)} ${onHostNetwork(pod)} ${this.traitsOf(pod)}`;
    return `${this.cellOf(location)} ${spec} ${JSON.stringify(pod.labels)}`;
  }

  /** The replicas of a workload share an owner, and mostly a key, so that only the first of them is tested. */
  private shared(owner: object, key: string, location: Location): PeerClass {
    return cached(
      cached(this.byOwner, owner, () => new Map()),
      key,
      () => this.classify(location),
    );
  }

  private filedUnder(tokens: readonly string[]): Peer[] {
    return concatMap(tokens, (token) => this.filed.get(token) ?? []);
  }

  private candidates({ pod, name }: Location): readonly Peer[] {
    const named = name ? this.filedUnder(['name']) : [];
    if (!pod) return this.filedUnder([EVERYWHERE]).concat(named);
    const { namespace, labels } = pod;
    const pairs = pairsOf(labels);
    // A label that is not known until apply may meet any selector.
    if (pairs.some(hasPlaceholder)) return this.peers;
    const usual = cached(this.byNamespace, namespace, () =>
      this.filedUnder([EVERYWHERE, ...namespaceTokens(this.cluster, namespace)]),
    );
    return usual.concat(this.filedUnder(concatMap(pairs, (pair) => labelTokens(namespace, pair))), named);
  }

  private classify(location: Location): PeerClass {
    const matches = new Map<string, Truth>();
    const marks: number[] = [];
    for (const peer of this.candidates(location)) {
      const truth = peer.test(location);
      if (!truth) continue;
      matches.set(peer.key, truth);
      marks.push(this.markOf(peer.key, truth));
    }
    const { pod, node, apiServer } = location;
    const traits = pod
      ? `pod ${onHostNetwork(pod)} ${this.traitsOf(pod)}`
      : `${node !== undefined} ${apiServer === true}`;
    const signature = `${marks.sort((a, b) => a - b).join()} ${traits}`;
    return cached(this.bySignature, signature, () => ({ id: this.bySignature.size, matches }));
  }
}
