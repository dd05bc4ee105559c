/** Follows installers, and the installers that they install, until all that they put into each cluster is known. */
import { textAt } from '../../../model/json';
import { kindOf } from '../../../model/kinds';
import { type KubeObject, titleOf } from '../../../model/objects';
import { sourcesOf } from '../../charts/expand';
import { append, cached, indexBy } from '../../cluster/collections';
import type { Located } from '../../input';
import { followApplicationSet } from './application-set';
import { followApplication, isPlainRelease } from './argocd';
import type { Checkout } from './checkout';
import { followHelmRelease, followKustomization } from './flux';
import { gap, isRefusal, joined, type Rendering } from './rendering';
import type { Installation, Surroundings } from './sources';

type Follower = (installer: Located, around: Surroundings) => Installation | Promise<Installation>;

const FLUX_KUSTOMIZATION = 'Kustomization.kustomize.toolkit.fluxcd.io';
const HELM_RELEASE = 'HelmRelease.helm.toolkit.fluxcd.io';
const APPLICATION = 'Application.argoproj.io';

const FOLLOWERS = new Map<string, Follower>([
  [FLUX_KUSTOMIZATION, followKustomization],
  [HELM_RELEASE, followHelmRelease],
  [APPLICATION, followApplication],
  ['ApplicationSet.argoproj.io', followApplicationSet],
]);
const INSTALLER_KINDS = new Set([...FOLLOWERS.keys()].map((kind) => kind.split('.', 1).join()));

/** Ends a chart that installs itself under ever new names. */
const MOST_ROUNDS = 40;

export function isInstaller({ object }: Located): boolean {
  if (!INSTALLER_KINDS.has(object.kind)) return false;
  const kind = kindOf(object);
  return FOLLOWERS.has(kind) && !(kind === APPLICATION && isPlainRelease(object));
}

/** The folders of a Git repository that an installer names, as it writes them. */
export function pathsOf({ object }: Located): string[] {
  const holders = object.kind === 'Application' ? sourcesOf(object) : [object.spec];
  return holders.flatMap((holder) => textAt(holder, 'path') ?? []);
}

/** An installer that applies its own folder finds itself there, and must not be followed again. */
function identityOf(installer: Located, destination: string): string {
  const { object } = installer;
  const cluster = ['name', 'server', 'namespace'].map((key) => textAt(object, 'spec', 'destination', key));
  // Applied by hand, an Application may lack the namespace that it has when it applies itself.
  const name = object.kind === 'Application' ? object.metadata.name : titleOf(object);
  return [destination, object.kind, name, ...pathsOf(installer), ...cluster].join(' ');
}

/** Sources and the objects that hold variables or values are looked up by these. */
const isLookedUp = ({ object }: Located): boolean =>
  object.kind === 'ConfigMap' || object.kind === 'Secret' || object.apiVersion.includes('fluxcd.io/');

function surroundings(checkout: Checkout, known: readonly Located[], elsewhere: readonly Located[]): Surroundings {
  const byKind = indexBy(known.filter(isLookedUp), ({ object }) => object.kind);
  const named = (objects: readonly Located[], kind: string, namespace: string, name: string): KubeObject[] =>
    objects
      .map(({ object }) => object)
      .filter(
        ({ kind: own, metadata }) =>
          own === kind && metadata.name === name && (metadata.namespace ?? namespace) === namespace,
      );
  return {
    checkout,
    all: (kind) => byKind.get(kind) ?? elsewhere.filter(({ object }) => object.kind === kind),
    find: (kind, namespace, name) =>
      named(byKind.get(kind) ?? [], kind, namespace, name).at(-1) ?? named(elsewhere, kind, namespace, name)[0],
  };
}

/**
 * An installer waits for those that may bring what it reads. Flux Kustomizations that read variables from other objects
 * come after those that read none, and releases last of all.
 */
function turnOf({ object }: Located): number {
  if (kindOf(object) === HELM_RELEASE) return 2;
  return textAt(object, 'spec', 'postBuild', 'substituteFrom', 0, 'name') === undefined ? 0 : 1;
}

async function followOne(installer: Located, around: Surroundings): Promise<Installation> {
  const { object, origin } = installer;
  try {
    return (await FOLLOWERS.get(kindOf(object))?.(installer, around)) ?? joined([]);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return gap({ subject: titleOf(object), origin }, error.message);
  }
}

/**
 * What the installers among `seed` bring, by the cluster that it goes to; `''` is that of the seed.
 * `sources` are the Flux sources in the repository's files, for an installer whose own is applied by other means.
 * `first` narrows the installers to start from.
 */
export async function follow(
  checkout: Checkout,
  seed: readonly Located[],
  sources: readonly Located[],
  first: readonly Located[] = seed,
): Promise<Map<string, Rendering>> {
  const installed = new Map<string, Rendering[]>([['', []]]);
  const seen = new Set<string>();
  let waiting: { readonly installer: Located; readonly cluster: string }[] = [];
  const enqueue = (objects: readonly Located[], cluster: string): void => {
    for (const installer of objects.filter(isInstaller)) {
      const identity = identityOf(installer, cluster);
      if (!seen.has(identity)) waiting.push({ installer, cluster });
      seen.add(identity);
    }
  };
  enqueue(first, '');
  for (let round = 1; waiting.length > 0; round++) {
    const turn = waiting.reduce((first, { installer }) => Math.min(first, turnOf(installer)), Infinity);
    const due = waiting.filter(({ installer }) => turnOf(installer) === turn);
    waiting = waiting.filter(({ installer }) => turnOf(installer) !== turn);
    const views = new Map<string, Surroundings>();
    const results = await Promise.all(
      due.map(async ({ installer, cluster }) => {
        const { object, origin } = installer;
        const around = cached(views, cluster, () => {
          const known = [...(cluster ? [] : seed), ...joined(installed.get(cluster) ?? []).objects];
          return surroundings(checkout, known, sources);
        });
        const result: Installation =
          round > MOST_ROUNDS
            ? gap({ subject: titleOf(object), origin }, `installers are nested more than ${MOST_ROUNDS} deep`)
            : await followOne(installer, around);
        const remote = textAt(object, 'spec', 'kubeConfig', 'secretRef', 'name');
        return { result, destination: result.destination ?? remote ?? cluster };
      }),
    );
    for (const { result, destination } of results) {
      append(installed, destination, result);
      enqueue(result.objects, destination);
    }
  }
  return new Map([...installed].map(([cluster, parts]) => [cluster, joined(parts)]));
}
