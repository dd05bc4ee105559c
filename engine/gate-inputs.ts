/** What apps add to the gate's other inputs: files, and a live cluster. */
import type { JudgeOptions } from '../gate/judge';
import type { ClusterReading } from '../gate/readers/paths';
import { combine, type Reading } from '../gate/readers/reading';
import { InputError } from '../model/errors';
import { type AppStack, type Assembly, groupByCluster, isOnCluster } from './assembly';
import { judgeOptionsOf, readStacks } from './gate';

export interface Apps {
  /** Those that the command works on. Beside files that hold objects, they add only what they promise. */
  readonly flagged: readonly Assembly[];
  /** Those whose environment files are among the paths. */
  readonly named: readonly Assembly[];
}

export interface LiveOptions {
  /** Whether the objects come from the apps' clusters. */
  readonly live?: boolean;
  /** Of several clusters, the only one that is asked. */
  readonly cluster?: string;
}

export interface AppInputs {
  /** What the apps add to the paths' cluster. */
  readonly shared: readonly Reading[];
  /** For an app that deploys to several clusters. They take the place of the paths' own. */
  readonly clusters?: readonly ClusterReading[];
  readonly assemblies: readonly Assembly[];
  readonly options: JudgeOptions;
}

async function readLive(stacks: readonly AppStack[], files: Reading): Promise<Reading> {
  const cluster = stacks.find(isOnCluster)?.cluster;
  if (cluster) return (await import('../gate/readers/live.js')).readClusterUnder(files, cluster);
  throw new InputError(
    '--live: no stack of this app names a kubeconfig in its Kubernetes or Helm provider; name the cluster with --context',
  );
}

export async function inputsOf(
  { flagged, named }: Apps,
  files: Reading,
  { live, cluster: wanted }: LiveOptions,
): Promise<AppInputs> {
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
