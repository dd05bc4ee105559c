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

function toStage(policies: readonly Applied[], tier: Tier): Stage {
  return { tier, policies, isolates: any(mapped(policies, ({ policy, applies }) => policy.isolates && applies)) };
}

function toStages(applied: readonly Applied[]): Stage[] {
  const only = applied[0];
  if (only && applied.length === 1) return [toStage([only], only.policy.tier)];
  const byTier = indexBy(applied.toSorted(inOrder), ({ policy }) => policy.tier.name);
  return [...byTier.values()].flatMap((policies) => (policies[0] ? toStage(policies, policies[0].policy.tier) : []));
}

/** Its lists are copied, since one that has grown keeps room to spare, which adds up over thousands of chains. */
export function toChain(applied: readonly Applied[]): Chain {
  if (applied.length === 0) return EMPTY;
  const stages = toStages(applied);
  const entries: Entry[] = [];
  const byAddress: string[] = [];
  for (const stage of stages) {
    for (const { policy, applies } of stage.policies) {
      for (const rule of policy.rules) {
        entries.push({ policy, applies, rule, stage, place: entries.length });
        if (rule.peer.seesFrontend) byAddress.push(rule.peer.key);
      }
    }
  }
  return {
    stages,
    entries: entries.slice(),
    byAddress: byAddress.slice(),
    byPeer: entries.length > SHORT ? indexBy(entries, ({ rule }) => rule.peer.key) : undefined,
  };
}
