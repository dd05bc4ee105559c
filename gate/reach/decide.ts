/** Runs a packet through a chain, for all ports at once. It builds no text. */
import { memoize } from '../cluster/collections';
import { intersect, subtract, union } from '../cluster/intervals';
import { byPrecedence, type Chain, type Entry, type Stage } from './chain';
import type { PeerClass } from './classes';
import type { Packet, Policy } from './policy';
import { ALL_PORTS, EVERYTHING, NO_PORTS, type PortSet, provided, type Reach } from './ports';

/** A rule that matches the packet on some ports, or may. */
export interface Hit {
  readonly entry: Entry;
  readonly match: Reach;
}

export interface Decision {
  readonly reach: Reach;
  /** Each rule that matches, with the ports that may get as far as it. */
  readonly hits: readonly (Hit & { readonly taken: PortSet })[];
  /** Each isolating tier, with the ports that may reach its end. */
  readonly ends: readonly { readonly stage: Stage; readonly taken: PortSet }[];
}

/** The classes of the pod to which the chain belongs, of the other end, and of the Service address before translation. */
export interface Ends {
  readonly subject: PeerClass;
  readonly peer: PeerClass;
  readonly frontend?: PeerClass;
}

/** The entries, in order, among which are all whose peer selects one of these classes. */
function candidates({ entries, byPeer }: Chain, { peer, frontend }: Ends): readonly Entry[] {
  if (!byPeer || peer.matches.size > entries.length) return entries;
  const keys = new Set([...peer.matches.keys(), ...(frontend?.matches.keys() ?? [])]);
  return [...keys].flatMap((key) => byPeer.get(key) ?? []).sort((a, b) => a.place - b.place);
}

function hitsOf(chain: Chain, ends: Ends, packet: Packet): Hit[] {
  const hits: Hit[] = [];
  for (const entry of candidates(chain, ends)) {
    const { rule, applies } = entry;
    const selected = ((rule.peer.seesFrontend && ends.frontend) || ends.peer).matches.get(rule.peer.key);
    const own = !rule.subject || ends.subject.matches.get(rule.subject.key);
    if (!selected || !own) continue;
    const certain = applies === true && selected === true && own === true && !rule.doubt;
    const match = provided(certain || 'unknown', rule.ports.match(packet));
    if (match.may.length > 0) hits.push({ entry, match });
  }
  return hits;
}

/** Most decisions take one of a few shared lists from all ports, so the results are shared too. */
const allBut = memoize((ports: PortSet) => subtract(ALL_PORTS, ports));
const without = (open: PortSet, ports: PortSet): PortSet =>
  open === ALL_PORTS ? allBut(ports) : subtract(open, ports);

/**
 * Follows each port to every fate that it could have. A rule that only may match takes a port and also leaves it to
 * the next rule. `wholeOnly` is the action whose rules are skipped where they cover only some requests.
 */
function run({ stages }: Chain, matching: readonly Hit[], wholeOnly: 'allow' | 'deny'): Decision {
  const hits: Decision['hits'][number][] = [];
  const ends: Decision['ends'][number][] = [];
  const fates = { allow: NO_PORTS, deny: NO_PORTS, pass: NO_PORTS };
  let open = ALL_PORTS;
  for (const stage of stages) {
    let previous: Policy | undefined;
    let beforeTie = open;
    let inPolicy = open;
    fates.pass = NO_PORTS;
    for (const { entry, match } of matching) {
      if (entry.stage !== stage) continue;
      const { policy, rule } = entry;
      if (policy !== previous) {
        // Either of two policies that tie may come first, so each starts from what came before both.
        if (!previous || byPrecedence(previous, policy) !== 0) beforeTie = open;
        previous = policy;
        inPolicy = beforeTie;
      }
      const skipped = rule.action === wholeOnly ? match.partial : NO_PORTS;
      const taken = inPolicy === ALL_PORTS ? match.may : intersect(inPolicy, match.may);
      fates[rule.action] = union(fates[rule.action], subtract(taken, skipped));
      hits.push({ entry, match, taken });
      const decided = subtract(match.must, skipped);
      const left = without(open, decided);
      inPolicy = inPolicy === open ? left : subtract(inPolicy, decided);
      open = left;
    }
    if (stage.isolates) {
      ends.push({ stage, taken: open });
      fates.deny = union(fates.deny, open);
    }
    open = stage.isolates === true ? fates.pass : union(open, fates.pass);
  }
  return {
    hits,
    ends,
    reach: { must: allBut(fates.deny), may: union(fates.allow, open), partial: NO_PORTS },
  };
}

const UNRESTRICTED: Decision = { reach: EVERYTHING, hits: [], ends: [] };

/** A port is open if some request gets through, and open in part if some other request does not. */
export function decide(chain: Chain, ends: Ends, packet: Packet): Decision {
  if (chain.stages.length === 0) return UNRESTRICTED;
  const hits = hitsOf(chain, ends, packet);
  const some = run(chain, hits, 'deny');
  if (hits.every(({ match }) => match.partial.length === 0)) return some;
  const partial = subtract(some.reach.may, run(chain, hits, 'allow').reach.may);
  return { ...some, reach: { ...some.reach, partial } };
}
