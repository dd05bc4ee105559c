/** The apps among the gate's inputs: that of `--app` or `-c`, and the environment files that are named as paths. */
import { resolve } from 'node:path';
import { type AppStack, type Assembly, groupByCluster, isOnCluster } from '../engine/assembly';
import { chartStore, expandCharts, judgeOptionsOf, readStacks } from '../engine/gate';
import { readApp } from '../engine/synthesize';
import type { JudgeOptions } from '../gate/judge';
import type { ClusterReading, PathContents } from '../gate/readers/paths';
import { combine, type Reading } from '../gate/readers/reading';
import { InputError } from '../model/errors';
import { AGYN_PLUGIN, agynApp, loadEnvironment } from './agyn';
import { loadApp } from './app';
import type { InputOptions } from './gate-options';
import { installedHelm } from './helm';

export interface AppInputs {
  /** What the apps add to the paths' cluster. */
  readonly shared: readonly Reading[];
  /** For an app that deploys to several clusters. They take the place of the paths' own. */
  readonly clusters?: readonly ClusterReading[];
  readonly assemblies: readonly Assembly[];
  readonly options: JudgeOptions;
}

/** Adds what the releases yield, with the charts held to these apps' lock files. */
export function expandFor(reading: Reading, assemblies: readonly Assembly[] = []): Promise<Reading> {
  return expandCharts(reading, AGYN_PLUGIN.contracts ?? [], chartStore(installedHelm, ...assemblies));
}

async function readLive(stacks: readonly AppStack[], files: Reading): Promise<Reading> {
  const cluster = stacks.find(isOnCluster)?.cluster;
  if (cluster) return (await import('../gate/readers/live.js')).readClusterUnder(files, cluster);
  throw new InputError(
    '--live: no stack of this app names a kubeconfig in its Kubernetes or Helm provider; name the cluster with --context',
  );
}

export async function readApps(
  { clusters, environments }: PathContents,
  { app, config = [], live, cluster: wanted }: InputOptions,
): Promise<AppInputs> {
  const distinct = (all: readonly string[]): string[] => [
    ...new Map(all.map((file) => [resolve(file), file])).values(),
  ];
  const configs = config.length > 0 || (app === undefined && environments.length > 0) ? distinct(config) : [undefined];
  const flagged: Assembly[] = [];
  for (const file of configs) flagged.push((await loadApp({ app, config: file })).assembly);
  const others = distinct(environments).filter((file) => !config.some((one) => resolve(one) === resolve(file)));
  const named = await Promise.all(others.map((file) => readApp(agynApp(loadEnvironment(file)))));

  const files = combine(clusters.map(({ reading }) => reading));
  const hasFiles = files.objects.length + (files.releases?.length ?? 0) > 0;
  const read = (stacks: readonly AppStack[], isFlagged = true): Reading =>
    // Where the objects come from elsewhere, the app adds only what it promises.
    live || (hasFiles && isFlagged)
      ? { ...readStacks({ stacks }), objects: [], releases: [], implied: [] }
      : readStacks({ stacks });
  const assemblies = [...flagged, ...named];
  const stacks = assemblies.flatMap((assembly) => assembly.stacks);
  const result = { assemblies, options: judgeOptionsOf({ stacks }) };

  // Several environments are named together because they share a cluster.
  const groups = assemblies.length === 1 ? groupByCluster(stacks) : [];
  if (groups.length <= 1) {
    const own = assemblies.map((assembly) => read(assembly.stacks, flagged.includes(assembly)));
    return { ...result, shared: [...own, ...(live ? [await readLive(stacks, files)] : [])] };
  }
  const own = groups.map(async (group): Promise<ClusterReading> => {
    const name = group.map((stack) => stack.name).join('+');
    const isLive = live && (wanted ?? name) === name && group.some(isOnCluster);
    const reading = combine([read(group), ...(isLive ? [await readLive(group, files)] : []), files]);
    return { name, reading, paths: [], isMain: true };
  });
  return { ...result, shared: [], clusters: await Promise.all(own) };
}
