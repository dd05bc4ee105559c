import type { Declarations } from '../../model/declarations';
import { canonical } from '../../model/json';
import { repeated } from '../../model/names';
import { concatMap, indexBy } from '../cluster/collections';
import type { GateInput, Located } from '../input';

export interface StackSummary {
  readonly name: string;
  readonly order?: number;
  readonly lookups: Declarations['lookups'];
}

/** What a reader found. Its releases are not expanded yet. */
export interface Reading extends GateInput {
  readonly stacks?: readonly StackSummary[];
  /** What a stack says comes about by other means than its manifests. Expansion adds it to the objects. */
  readonly implied?: readonly Located[];
  readonly chartCopies?: Declarations['chartCopies'];
}

type Flows = NonNullable<Reading['flows']>;

/** A stack and its environment file promise the same flows. Only those that share a name need comparing. */
function distinctFlows(flows: Flows): Flows {
  if (!repeated(flows, ({ name }) => name)) return flows;
  const namesakes = indexBy(flows, ({ name }) => name);
  const keyOf = (flow: Flows[number]): unknown =>
    namesakes.get(flow.name)?.length === 1 ? flow : canonical({ ...flow, origin: undefined });
  return [...new Map(flows.map((flow) => [keyOf(flow), flow])).values()];
}

/** Several inputs as one cluster. Where they disagree about the cluster itself, the first holds. */
export function combine(readings: readonly Reading[]): Reading {
  const all = <T>(part: (reading: Reading) => readonly T[] | undefined): T[] =>
    concatMap(readings, (reading) => part(reading) ?? []);
  return {
    objects: all(({ objects }) => objects),
    flows: distinctFlows(all(({ flows }) => flows)),
    releases: all(({ releases }) => releases),
    runtimeSecrets: all(({ runtimeSecrets }) => runtimeSecrets),
    stackImages: all(({ stackImages }) => stackImages),
    unpublished: all(({ unpublished }) => unpublished),
    stacks: all(({ stacks }) => stacks),
    unread: all(({ unread }) => unread),
    unrendered: all(({ unrendered }) => unrendered),
    complete: readings.some(({ complete }) => complete),
    implied: all(({ implied }) => implied),
    chartCopies: all(({ chartCopies }) => chartCopies),
    contracts: [...new Set(all(({ contracts }) => contracts))],
    cluster: readings.find(({ cluster }) => cluster)?.cluster,
  };
}
