/** The rules that apply to one class of pods in one direction, in the order in which they are tried. */
import { compare, indexBy, mapped } from '../cluster/collections';
import type { Truth } from '../cluster/truth';
import { any } from '../cluster/truth';
import type { Policy, Rule, Tier } from './policy';

export interface Applied {
  readonly policy: Policy;
  /** Whether the policy selects the pods and takes effect. Never false. */
  readonly applies: Truth;
}

export interface Entry extends Applied {
  readonly rule: Rule;
  readonly stage: Stage;
  /** Its position in the chain. */
  readonly place: number;
}

/** The policies of one tier. */
export interface Stage {
  readonly tier: Tier;
  readonly policies: readonly Applied[];
  /** Whether what no rule matches is denied here. */
  readonly isolates: Truth;
}

export interface Chain {
  readonly stages: readonly Stage[];
  readonly entries: readonly Entry[];
  /** The keys of the peers that see a Service's address before it is translated. */
  readonly byAddress: readonly string[];
  /** In a long chain, the entries by the key of their peer, so that a packet meets only the rules that select its other end. */
  readonly byPeer?: ReadonlyMap<string, readonly Entry[]>;
}

/** Subtraction would give NaN for two infinite orders. */
const byNumber = (a: number, b: number): number => (a < b ? -1 : a > b ? 1 : 0);

/** Zero for two policies of which either may come first. */
export function byPrecedence(a: Policy, b: Policy): number {
  return (
    byNumber(a.tier.order, b.tier.order) ||
    compare(a.tier.name, b.tier.name) ||
    byNumber(a.priority, b.priority) ||
    compare(a.tieBreaker ?? '', b.tieBreaker ?? '')
  );
}

const EMPTY: Chain = { stages: [], entries: [], byAddress: [] };

/** Up to this many entries, reading them all costs less than an index. */
const SHORT = 16;

const inOrder = ({ policy: a }: Applied, { policy: b }: Applied): number =>
  byPrecedence(a, b) || compare(a.source.title, b.source.title);

function toStages(ordered: readonly Applied[]): Stage[] {
  const stages: Stage[] = [];
  for (const { policy: first } of ordered) {
    const { tier } = first;
    if (stages.some((stage) => stage.tier.name === tier.name)) continue;
    const policies = ordered.filter(({ policy }) => policy.tier.name === tier.name).slice();
    stages.push({
      tier,
      policies,
      isolates: any(mapped(policies, ({ policy, applies }) => policy.isolates && applies)),
    });
  }
  return stages.slice();
}

/** Its lists are copied, since one that has grown keeps room to spare, which adds up over thousands of chains. */
export function toChain(applied: readonly Applied[]): Chain {
  if (applied.length === 0) return EMPTY;
  const stages = toStages(applied.length > 1 ? applied.toSorted(inOrder) : applied);
  const listed: Entry[] = [];
  for (const stage of stages) {
    for (const { policy, applies } of stage.policies) {
      for (const rule of policy.rules) listed.push({ policy, applies, rule, stage, place: listed.length });
    }
  }
  const entries = listed.slice();
  const byAddress = mapped(
    entries.filter(({ rule }) => rule.peer.seesFrontend),
    ({ rule }) => rule.peer.key,
  );
  return {
    stages,
    entries,
    byAddress,
    byPeer: entries.length > SHORT ? indexBy(entries, ({ rule }) => rule.peer.key) : undefined,
  };
}
