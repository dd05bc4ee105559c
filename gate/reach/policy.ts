/** The one form into which every dialect's policies are compiled. */
import type { Cni } from '../../model/declarations';
import type { Cluster, Field, Stored } from '../cluster';
import type { AddressSet } from '../cluster/address-sets';
import type { Frontend } from '../cluster/frontends';
import type { Location } from '../cluster/locations';
import type { Pod } from '../cluster/pods';
import type { Direction } from '../cluster/policies';
import type { Truth } from '../cluster/truth';
import type { Reach } from './ports';

/** The first packet of a connection. With only `from` and `to`, it stands for one to each of the pod's own ports. */
export interface Packet {
  readonly from: Location;
  readonly to: Location;
  /** The Service that was dialled, with the port of `to` to which it leads. */
  readonly dialled?: Frontend & { readonly protocol: string; readonly targetPort: number };
  /** The engine sees the packet before the Service's address is translated. */
  readonly untranslated?: boolean;
  /** The client dialled the pod's address, and no name of a Service. */
  readonly direct?: boolean;
  /** It must pass however the engine behaves. Otherwise one way in which it could pass is enough. */
  readonly promised?: boolean;
  /** It comes from the node on which `to` runs, or from that pod itself. Policies never stop such a packet. */
  readonly local?: Truth;
  /** The TLS or HTTP host. */
  readonly host?: string;
  /** The name that it asks for, if it is a DNS query. */
  readonly query?: string;
}

/**
 * A set of pods, nodes or addresses that a policy names. Each is tested once for each class of pods. Of a pod, `test`
 * may read what its workload and labels determine, and whether its address is in one of `addresses`.
 */
export interface Peer {
  /** Peers with equal keys select the same. */
  readonly key: string;
  readonly test: (location: Location) => Truth;
  /** Why `test` is not true, as a clause. */
  readonly why: (location: Location, packet: Packet) => string;
  /** Ranks misses, to find the rule that was meant. */
  readonly closeness?: (location: Location, packet: Packet) => number;
  /** The words under which the index finds all that it selects. Without any, it is tested against everything. */
  readonly tokens?: readonly string[];
  /** The sets of addresses that it tells apart from the rest. */
  readonly addresses?: readonly AddressSet[];
  /** What it names besides pods and addresses: DNS names, nodes and the API server. */
  readonly named?: readonly Location[];
  /** Before Service translation, it is tested against the Service's address instead of the backend. */
  readonly seesFrontend?: boolean;
}

/** The ports that a rule covers. */
export interface Ports {
  /** Of a pod, it may read the ports with these `names`, and the dialect's `traits`. */
  readonly match: (packet: Packet) => Reach;
  readonly names?: readonly string[];
  /** Whether `match` reads the name in a DNS query. */
  readonly readsQueries?: boolean;
  /** Why a port of the packet is not certain to match, as a clause. */
  readonly why: (packet: Packet, protocol: string, port: number) => string;
  /** Why it matches, as a clause, where the rule itself does not show that. */
  readonly because?: string;
  /** The requests that it covers, where `match` is partial. */
  readonly requests?: string;
}

export interface Rule {
  /** `pass` skips the rest of the tier. */
  readonly action: 'allow' | 'deny' | 'pass';
  /** The other end. A rule that lists several peers is compiled into one rule for each. */
  readonly peer: Peer;
  /** A further condition on the pod to which the policy applies. */
  readonly subject?: Peer;
  readonly ports: Ports;
  /** Its place in the object, such as `spec.egress[0]`. */
  readonly field: Field;
  /** Why the rule may not take effect even where it matches, as a clause. */
  readonly doubt?: string;
}

/** A packet must pass both layers. The network plugin enforces one, and the mesh's proxies the other, on TCP alone. */
export type Layer = 'network' | 'mesh';

/** The tiers of a layer are taken from the lowest order up. What none of them decides is allowed. */
export interface Tier {
  readonly layer: Layer;
  readonly name: string;
  readonly order: number;
}

/** The orders are Calico's, which puts its own tiers among those of Kubernetes. */
export const TIERS = {
  first: { layer: 'network', name: 'first', order: -Infinity },
  admin: { layer: 'network', name: 'kube-admin', order: 1000 },
  default: { layer: 'network', name: 'default', order: 1_000_000 },
  baseline: { layer: 'network', name: 'kube-baseline', order: 10_000_000 },
} satisfies Record<string, Tier>;

/** One direction of one policy object. */
export interface Policy {
  readonly source: Pick<Stored, 'title' | 'origin'> & { readonly kind?: string };
  readonly direction: Direction;
  readonly tier: Tier;
  /** The lowest comes first in its tier. Of policies that tie on this and on `tieBreaker`, any may come first. */
  readonly priority: number;
  readonly tieBreaker?: string;
  /** The pods to which it applies. */
  readonly subject: Peer;
  /** Whether the tier denies what none of its rules matches, for the pods to which this policy applies. */
  readonly isolates: boolean;
  /** The first that matches decides. */
  readonly rules: readonly Rule[];
  /** Why the gate cannot tell what this policy does, as a clause. Nothing that it could change is then certain. */
  readonly doubt?: string;
}

export interface PolicyDialect {
  /** The kinds of object that it compiles or consults. */
  readonly reads: readonly string[];
  /** The engines that enforce it, besides `portable`. Under any other, what it could change is unknown. */
  readonly enforcedBy?: readonly Cni[];
  readonly compile: (cluster: Cluster, cni: Cni | 'none') => Policy[];
  /** Whatever else its `Ports` read of a pod. Pods that differ in this are not put in one class. */
  readonly traits?: (cluster: Cluster, pod: Pod) => string;
}
