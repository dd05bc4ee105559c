/** The one question that `trace`, flows, the matchers and `connections` all ask: on which ports does a packet get through? */
import { subtract, union } from '../cluster/intervals';
import { ANY_NODE, type Location } from '../cluster/locations';
import { isTunnelled, TUNNEL_PORT } from '../cluster/mesh';
import type { Direction } from '../cluster/policies';
import type { Truth } from '../cluster/truth';
import type { Chain } from './chain';
import { decide, type Decision } from './decide';
import type { Network } from './network';
import type { Packet } from './policy';
import {
  ALL_PORTS,
  both,
  either,
  EVERYTHING,
  holdsAt,
  NOTHING,
  portAt,
  provided,
  type Reach,
  surely,
  TCP_PORTS,
} from './ports';

/** One chain's verdict on a packet, kept so that it can be explained later. */
export interface Check {
  readonly direction: Direction;
  readonly chain: Chain;
  readonly packet: Packet;
  readonly decision: Decision;
  /** Whether the chain sees a TCP connection as one to the port of the ambient mesh's tunnel. */
  readonly tunnelled: Truth;
  /** What the decision means for the ports of the connection. */
  readonly reach: Reach;
}

/** What the policies at one end say. It has no checks where that end is no pod. */
export interface Side {
  readonly reach: Reach;
  readonly checks: readonly Check[];
}

export interface Verdicts extends Reach {
  readonly egress: Side;
  readonly ingress: Side;
}

const NOT_TCP = surely(subtract(ALL_PORTS, TCP_PORTS));

/** In a tunnel, every TCP port shares the fate of the tunnel's own. */
function throughTunnel(plain: Reach, tunnelled: Truth): Reach {
  if (!tunnelled) return plain;
  const inTunnel = either(
    both(plain, NOT_TCP),
    provided(holdsAt(plain, portAt('TCP', TUNNEL_PORT)), surely(TCP_PORTS)),
  );
  return tunnelled === true ? inTunnel : { ...both(plain, inTunnel), may: union(plain.may, inTunnel.may) };
}

/** The packet in each form in which the engine may see it. A tunnel is dialled to the pod, never to its Service. */
function viewsOf({ engine, classes }: Network, chain: Chain, packet: Packet, tunnelled: Truth): Packet[] {
  const { dialled, to } = packet;
  if (!dialled || !engine.views.includes('before') || (tunnelled === true && dialled.protocol === 'TCP'))
    return [packet];
  if (!engine.views.includes('after')) return [{ untranslated: true, ...packet }];
  if (chain.byAddress.length === 0) return [packet];
  // The two views differ only where a rule on addresses holds the Service or its backend.
  const [before, after] = [classes.of(dialled.location).matches, classes.of(to).matches];
  const differ = chain.byAddress.some((key) => before.has(key) || after.has(key));
  return differ ? [{ untranslated: true, ...packet }, packet] : [packet];
}

/** The node whose address the backend sees in place of the client's, if any. */
export function maskOf({ dialled }: Packet): Location | undefined {
  if (!dialled?.masked) return undefined;
  return dialled.location.node ? dialled.location : ANY_NODE;
}

const OPEN: Side = { reach: EVERYTHING, checks: [] };

function sideOf(network: Network, direction: Direction, packet: Packet, tunnelled: Truth): Side {
  const own = direction === 'egress' ? packet.from : packet.to;
  const other = direction === 'egress' ? packet.to : packet.from;
  if (!own.pod) return OPEN;
  const { classes } = network;
  const masked = direction === 'ingress' ? maskOf(packet) : undefined;
  const subject = classes.of(own);
  const peer = classes.of(masked ?? other);
  const chains = network.chainsOf(subject)[direction];
  const local = provided((direction === 'ingress' && packet.local) || false, EVERYTHING);

  const checks: Check[] = [];
  let onNetwork = packet.promised ? EVERYTHING : NOTHING;
  for (const view of direction === 'egress' ? viewsOf(network, chains.network, packet, tunnelled) : [packet]) {
    const frontend = view.untranslated && view.dialled ? classes.of(view.dialled.location) : undefined;
    const decision = decide(chains.network, { subject, peer, frontend }, view);
    const seen = throughTunnel(decision.reach, tunnelled);
    const open = local.may.length > 0 ? either(seen, local) : seen;
    checks.push({ direction, chain: chains.network, packet: view, decision, tunnelled, reach: open });
    onNetwork = packet.promised ? both(onNetwork, open) : either(onNetwork, open);
  }
  if (chains.mesh.stages.length === 0) return { reach: onNetwork, checks };

  // A proxy knows its client by a certificate, which no node port hides.
  const decision = decide(chains.mesh, { subject, peer: classes.of(other) }, packet);
  const inMesh = {
    direction,
    chain: chains.mesh,
    packet,
    decision,
    tunnelled: false,
    reach: either(decision.reach, NOT_TCP),
  };
  return { reach: both(onNetwork, inMesh.reach), checks: [...checks, inMesh] };
}

/** The ports of `packet.to` that the policies at both ends leave open. */
export function reach(network: Network, packet: Packet): Verdicts {
  const { from, to } = packet;
  const tunnelled = from.pod !== undefined && to.pod !== undefined && isTunnelled(network.cluster, from.pod, to.pod);
  const egress = sideOf(network, 'egress', packet, tunnelled);
  const ingress = sideOf(network, 'ingress', packet, tunnelled);
  const { must, may, partial } = both(egress.reach, ingress.reach);
  return { must, may, partial, egress, ingress };
}
