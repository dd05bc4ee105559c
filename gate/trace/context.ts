import type { Cni } from '../../model/declarations';
import type { Cluster } from '../cluster';
import { memoize } from '../cluster/collections';
import { type Location, podLocation } from '../cluster/locations';
import type { Pod } from '../cluster/pods';
import { type Network, networkOf } from '../reach/network';

/** What stays the same along one trace. */
export interface Context {
  readonly cluster: Cluster;
  readonly network: Network;
  /**
   * A promise must hold for `every` client pod, backend and view. A prohibition is broken if `some` of them let the
   * connection through.
   */
  readonly needs: 'every' | 'some';
  /** It asks where a connection would go if no policy stood in its way. */
  readonly unrestricted: boolean;
}

const contexts = memoize((network: Network) => {
  const { cluster } = network;
  return {
    every: { cluster, network, needs: 'every', unrestricted: false },
    some: { cluster, network, needs: 'some', unrestricted: false },
    unrestricted: { cluster, network, needs: 'some', unrestricted: true },
  } satisfies Record<string, Context>;
});

/** Equal contexts are one object, so that flows can share what has been worked out for it. */
export function contextOf(cluster: Cluster, cni: Cni | 'none' | undefined, needs: Context['needs']): Context {
  return contexts(networkOf(cluster, cni))[needs];
}

export function withoutPolicies({ network }: Context): Context {
  return contexts(network).unrestricted;
}

const replicaKeys = memoize((network: Network) =>
  memoize((pod: Pod): string => {
    const locations = pod.ips.length > 1 ? pod.ips.map((ip) => ({ pod, ip })) : [podLocation(pod)];
    return `${(pod.workload ?? pod).title} ${JSON.stringify(pod.labels)} ${locations.map((each) => network.classes.of(each).id).join()}`;
  }),
);

/** Equal for replicas that nothing tells apart, so that one of them can be followed for all. */
export function replicaKey({ network }: Context, pod: Pod): string {
  return replicaKeys(network)(pod);
}

/** Likewise for any location. Nodes differ only in what policies say of them. */
export function locationKey(context: Context, location: Location): string {
  const { pod, service, node, ip, name, apiServer } = location;
  if (pod) return replicaKey(context, pod);
  return node && !service
    ? `node ${context.network.classes.of(location).id}`
    : `${service?.title} ${ip} ${name} ${apiServer}`;
}
