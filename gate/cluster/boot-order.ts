/** The order in which stacks, Argo CD and Helm apply objects to a new cluster. */
import { dirname } from 'node:path';
import { at, objectAt, objectsAt, textAt } from '../../model/json';
import type { Cluster, Stored } from '.';
import { indexBy, memoize } from './collections';
import { textOf } from './selectors';

/** The steps in which two objects are applied, in words. */
export interface Ordering {
  readonly early: string;
  readonly late: string;
}

const ARGO_HOOK = 'argocd.argoproj.io/hook';
const HELM_HOOK = 'helm.sh/hook';
const SYNC_WAVE = 'argocd.argoproj.io/sync-wave';
const PHASES = ['PreSync', 'Sync', 'PostSync'];

/** Helm's hooks of a first install, under the names of the phases in which Argo CD runs them. */
const HELM_HOOKS = new Map([
  ['pre-install', 'PreSync'],
  ['post-install', 'PostSync'],
]);

function annotation({ object }: Stored, key: string): string | undefined {
  return textOf(at(object, 'metadata', 'annotations', key)).trim() || undefined;
}

interface Step {
  /** Its index in `PHASES`. */
  readonly phase: number;
  readonly phaseName: string;
  readonly wave: number;
  readonly waveName: string;
}

/** It is undefined for a hook that a first install does not run, such as a test. */
function stepOf(stored: Stored): Step | undefined {
  const [argo, helm] = [annotation(stored, ARGO_HOOK), annotation(stored, HELM_HOOK)];
  const hooks = (argo ?? helm ?? 'Sync').split(',').map((hook) => hook.trim());
  const hookOf = (phase: string): string | undefined => hooks.find((hook) => (HELM_HOOKS.get(hook) ?? hook) === phase);
  const phase = PHASES.findIndex(hookOf);
  if (phase < 0) return undefined;
  const syncWave = annotation(stored, SYNC_WAVE);
  const text = syncWave ?? (helm && annotation(stored, 'helm.sh/hook-weight')) ?? '';
  const wave = /^[+-]?\d+$/.test(text) ? Number(text) : 0;
  return {
    phase,
    phaseName: `phase ${hookOf(PHASES[phase] ?? '')}`,
    wave,
    waveName: `${helm && !syncWave ? 'hook weight' : 'sync wave'} ${wave}`,
  };
}

/** Whether any object has a hook or a wave. Otherwise all are applied in one step. */
export function usesSteps({ input }: Cluster): boolean {
  const isStep = (key: string): boolean => [ARGO_HOOK, HELM_HOOK, SYNC_WAVE].includes(key);
  return input.objects.some(({ object }) => Object.keys(objectAt(object, 'metadata', 'annotations')).some(isStep));
}

/** The Application or release that applies an object. Plain files have none. */
function ownerOf({ origin }: Stored): string | undefined {
  return origin.application ?? origin.chart?.release;
}

/** Whether two objects are applied in one sync for certain. Plain files in different folders may not be. */
export function areSyncedTogether(a: Stored, b: Stored): boolean {
  const unitOf = (stored: Stored): string => ownerOf(stored) ?? dirname(stored.origin.file ?? '');
  return unitOf(a) === unitOf(b);
}

export function earlierStack({ origin: a }: Stored, { origin: b }: Stored): Ordering | undefined {
  if (a.live || b.live || a.order === undefined || b.order === undefined || a.order >= b.order) return undefined;
  return { early: `stack ${a.stack ?? a.order}`, late: `stack ${b.stack ?? b.order}` };
}

/** Hook phases and sync waves order objects only within one Application or release. */
export function earlierStep(first: Stored, second: Stored): Ordering | undefined {
  if (first.origin.live || second.origin.live) return undefined;
  if (ownerOf(first) !== ownerOf(second) || first.origin.order !== second.origin.order) return undefined;
  const [a, b] = [stepOf(first), stepOf(second)];
  if (!a || !b) return undefined;
  if (a.phase !== b.phase) return a.phase < b.phase ? { early: a.phaseName, late: b.phaseName } : undefined;
  return a.wave < b.wave ? { early: a.waveName, late: b.waveName } : undefined;
}

/** The two steps, if `first` is sure to be applied in an earlier one than `second`. */
export function comesBefore(first: Stored, second: Stored): Ordering | undefined {
  return earlierStack(first, second) ?? earlierStep(first, second);
}

const applications = memoize((cluster: Cluster) =>
  indexBy(
    cluster.all(
      'Application.argoproj.io',
      'Kustomization.kustomize.toolkit.fluxcd.io',
      'HelmRelease.helm.toolkit.fluxcd.io',
    ),
    ({ name, object }) => [name, textAt(object, 'spec', 'source', 'helm', 'releaseName') ?? name],
  ),
);

/** The Application, or Flux's Kustomization or HelmRelease, that applies an object, unless several have its name. */
function applicationOf(cluster: Cluster, stored: Stored): Stored | undefined {
  const found = applications(cluster).get(ownerOf(stored) ?? '') ?? [];
  return found.length === 1 ? found[0] : undefined;
}

/** All that one of Flux's objects waits for through `dependsOn`, directly or not. */
const dependencies = memoize((cluster: Cluster) =>
  memoize((application: Stored): ReadonlySet<Stored> => {
    const reached = new Set([application]);
    for (const { kind, namespace, object } of reached) {
      for (const reference of objectsAt(object, 'spec', 'dependsOn')) {
        const name = textAt(reference, 'name') ?? '';
        const dependency = cluster.get(kind, { namespace: textAt(reference, 'namespace') ?? namespace, name });
        if (dependency) reached.add(dependency);
      }
    }
    return reached;
  }),
);

/** The two Applications, if that of `first` is synced before that of `second`, by their waves or by `dependsOn`. */
export function earlierApplication(cluster: Cluster, first: Stored, second: Stored): Ordering | undefined {
  const [a, b] = [applicationOf(cluster, first), applicationOf(cluster, second)];
  if (!a || !b || a === b) return undefined;
  if (dependencies(cluster)(b).has(a)) return { early: a.title, late: `${b.title}, which depends on it` };
  const steps = earlierStep(a, b);
  return steps && { early: `${a.title} (${steps.early})`, late: `${b.title} (${steps.late})` };
}
