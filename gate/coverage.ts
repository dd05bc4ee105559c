/** What a check looked at, and what it could not. */
import { contractFor, isConfirmed } from '../model/contract';
import { kindOf } from '../model/kinds';
import { titleOf } from '../model/objects';
import type { UnjudgedNamespace } from './check';
import { positionOf } from './cluster';
import { distinctBy, indexBy } from './cluster/collections';
import { judgeFlows } from './flows';
import type { GateInput, UnrenderedSource } from './input';
import type { SkippedFile } from './readers/named-path';
import type { ClusterReading, ReadSource } from './readers/paths';

export interface ClusterCoverage {
  readonly name: string;
  /** The files and folders that it starts from. */
  readonly paths: readonly string[];
  readonly objects: number;
  /** The flows that were promised for it. */
  readonly flows: number;
  /** Those of them whose verdict is the promised one. */
  readonly provedFlows: number;
}

export interface CoverageGap extends Omit<UnrenderedSource, 'origin' | 'severity' | 'apart'> {
  readonly file?: string;
  readonly line?: number;
}

export interface Coverage {
  /** Each is judged on its own. */
  readonly clusters: readonly ClusterCoverage[];
  readonly read: readonly ReadSource[];
  readonly skipped: readonly SkippedFile[];
  /** The sources whose objects are unknown. */
  readonly unrendered: readonly CoverageGap[];
  /** The references that were not judged, because the input may lack what they lead to. */
  readonly unjudged: readonly UnjudgedNamespace[];
  /** The objects that name no namespace, and were taken to be in `default`. */
  readonly assumedNamespace: readonly string[];
  /** The releases for which a contract stood in, and whether it was ever compared with that version of the chart. */
  readonly standIns: readonly { readonly release: string; readonly confirmed: boolean }[];
}

/** The sources of one input that were not rendered, releases included. */
export function gapsOf({ unrendered = [], releases = [] }: GateInput): CoverageGap[] {
  const charts = releases
    .filter(({ expanded, origin }) => !expanded && !origin.followed)
    .map(({ release, origin }) => ({
      subject: `release ${release.name}`,
      reason: 'its chart is not pulled and has no contract; run "underlay charts pull"',
      namespaces: [release.namespace],
      origin,
    }));
  return [...unrendered.filter(({ apart }) => !apart), ...charts].map(({ subject, reason, namespaces, origin }) => {
    const { file, line } = positionOf({ origin });
    return { subject, reason, namespaces, file, line };
  });
}

export function standInsOf({ objects, releases = [], contracts = [] }: GateInput): Coverage['standIns'] {
  const standIns = objects.filter(({ origin }) => origin.chart?.from === 'contract');
  const names = new Set(standIns.map(({ origin }) => origin.chart?.release));
  return releases
    .filter(({ release }) => names.has(release.name))
    .map(({ release: { name, chart } }) => {
      const contract = contractFor(contracts, chart);
      return { release: name, confirmed: contract !== undefined && isConfirmed(contract, chart) };
    });
}

/** Other custom resources may have no namespace at all, and theirs decides no verdict. */
const PLACE_MATTERS = /^(?:\w+|\w+\.\w+|.*\.(?:k8s|istio|fluxcd)\.io|\w*Policy\..*)$/;

export function assumedIn({ objects }: GateInput): string[] {
  return objects
    .filter(({ object, origin }) => origin.assumedNamespace && PLACE_MATTERS.test(kindOf(object)))
    .map(({ object }) => titleOf(object));
}

function merged(unjudged: readonly UnjudgedNamespace[]): UnjudgedNamespace[] {
  const groups = indexBy(unjudged, ({ namespace, reason }) => `${namespace} ${reason}`);
  return [...groups.values()].flatMap((group) => {
    const all = (key: 'rules' | 'subjects'): string[] => [...new Set(group.flatMap((each) => each[key]))];
    return group.slice(0, 1).map((first) => ({ ...first, rules: all('rules'), subjects: all('subjects') }));
  });
}

export function coverageOf(
  clusters: readonly ClusterReading[],
  { read, skipped, unjudged }: Pick<Coverage, 'read' | 'skipped' | 'unjudged'>,
): Coverage {
  const inputs = clusters.map(({ reading }) => reading);
  return {
    clusters: clusters.map(({ name, paths, reading }) => {
      const flows = judgeFlows(reading);
      const provedFlows = flows.filter(({ flow, verdict }) => verdict === flow.expect).length;
      return { name, paths, objects: reading.objects.length, flows: flows.length, provedFlows };
    }),
    read,
    skipped,
    unrendered: distinctBy(inputs.flatMap(gapsOf), (gap) => JSON.stringify(gap)),
    unjudged: merged(unjudged),
    assumedNamespace: [...new Set(inputs.flatMap(assumedIn))],
    standIns: distinctBy(inputs.flatMap(standInsOf), ({ release }) => release),
  };
}
