/** Divides a folder into units: what one `kubectl apply` or `helm install` would start, with all that follows from it. */
import { basename, join, relative, resolve } from 'node:path';
import { cached, indexBy } from '../../cluster/collections';
import type { Located } from '../../input';
import { type Contents, objectsAsApplied } from '../contents';
import { CHART_FILE, type Folder, identityOf, isChartFolder } from '../files';
import { withNamespace } from '../scope';
import { substituted } from '../variables';
import { isLibrary, renderLocalChart } from './chart';
import { type Checkout, isWithin } from './checkout';
import { follow, isInstaller, pathsOf } from './follow';
import { kustomizationOf } from './kustomization';
import { kustomize } from './kustomize';
import { environmentIn, isExample } from './layout';
import { failure, joined, type Rendering } from './rendering';

export interface Unit extends Rendering {
  /** As the user would write it. */
  readonly path: string;
  /** The same path below the folder that was named, which tells what the unit is for. */
  readonly inner: string;
  readonly type: 'manifests' | 'kustomize' | 'helm';
  /** Whether Flux or Argo CD was followed from it to other files of the repository. */
  readonly isGitOps: boolean;
  /** The cluster that Argo CD or Flux sends it to, where that is not their own. */
  readonly destination?: string;
}

/** Something that could be applied on its own, unless it turns out that an installer applies it. */
interface Candidate {
  readonly path: string;
  readonly type: Unit['type'];
  /** The manifests, or else the one file that marks the folder. */
  readonly files: readonly string[];
  /** The installers that its files hold, as they are written. */
  readonly installers: readonly Located[];
}

export interface Division {
  readonly units: readonly Unit[];
  /** The files that went into a unit. */
  readonly used: ReadonlySet<string>;
  /** Why a manifest or a folder is in no unit. */
  readonly unused: ReadonlyMap<string, string>;
}

const objectsIn = (contents: Contents): readonly Located[] => (contents.type === 'manifests' ? contents.objects : []);

function candidatesIn(checkout: Checkout, folders: readonly Folder[], unused: Map<string, string>): Candidate[] {
  const kustomizations = new Map(folders.map(({ path }) => [path, kustomizationOf(checkout, path)]));
  const usesOf = new Map(
    [...kustomizations.values()].flatMap((each) => (each ? [[identityOf(each.file), each.uses]] : [])),
  );
  const referenced = new Set([...usesOf.values()].flat());
  const installersIn = (files: Iterable<string>): Located[] =>
    [...files]
      .filter((file) => /\.ya?ml$/i.test(file))
      .flatMap((file) => objectsIn(checkout.contentsOf(file)).filter(isInstaller));

  return folders.flatMap(({ path, files }): Candidate[] => {
    const kustomization = kustomizations.get(path);
    const manifests = files.filter(
      (file) => !referenced.has(identityOf(file)) && ['manifests', 'invalid'].includes(checkout.contentsOf(file).type),
    );
    if (isChartFolder(path)) {
      if (!isLibrary(path))
        return [{ path, type: 'helm', files: [identityOf(join(path, CHART_FILE))], installers: [] }];
      unused.set(join(path, CHART_FILE), 'a library chart');
      return [];
    }
    if (kustomization) {
      const file = identityOf(kustomization.file);
      for (const stray of manifests) unused.set(stray, 'not listed in the kustomization of its folder');
      if (kustomization.isComponent) unused.set(file, 'a Kustomize component that nothing uses');
      // The folder that the user named is built even if an overlay inside it refers to it.
      if (kustomization.isComponent || (referenced.has(file) && path !== checkout.folder)) return [];
      const reached = new Set([file]);
      for (const each of reached) usesOf.get(each)?.forEach((next) => reached.add(next));
      return [{ path, type: 'kustomize', files: [file], installers: installersIn(reached) }];
    }
    // Among files that kustomizations pick from, the rest are mostly patches that have fallen out of use.
    if (basename(path) === 'patches' || files.some((file) => referenced.has(identityOf(file)))) {
      for (const stray of manifests) unused.set(stray, 'among Kustomize patches or resources, and listed by none');
      return [];
    }
    // Files such as `app-dev.yaml` and `app-prod.yaml` may be alternatives, and so may any two examples.
    const isApart = (file: string): boolean =>
      environmentIn(basename(file)) !== undefined || isExample(relative(checkout.folder, path));
    return [...indexBy(manifests, (file) => (isApart(file) ? file : path))].map(([key, group]) => ({
      path: key,
      type: 'manifests',
      files: group.map(identityOf),
      installers: installersIn(group),
    }));
  });
}

/** The folders of this repository that an installer seems to apply. */
function foldersOf(checkout: Checkout, installer: Located): string[] {
  return pathsOf(installer).flatMap((path) => {
    const root = checkout.rootOf(undefined, path, installer.origin.file);
    return root === undefined ? [] : resolve(join(root, path));
  });
}

/**
 * Candidates in the order in which to render them, so that little is rendered twice: the installers that no other
 * leads to, the remaining installers, charts (which may yield Applications), and last all else.
 */
function inOrder(checkout: Checkout, candidates: readonly Candidate[]): [Candidate[], Candidate[], Candidate[]] {
  const installing = candidates.filter(({ installers }) => installers.length > 0);
  const targets = installing.flatMap((owner) =>
    owner.installers.flatMap((installer) => foldersOf(checkout, installer)).map((folder) => ({ owner, folder })),
  );
  const isLedTo = (candidate: Candidate): boolean =>
    targets.some(({ owner, folder }) => owner !== candidate && isWithin(folder, candidate.path));
  const rest = candidates.filter(({ installers }) => installers.length === 0);
  return [
    [...installing.filter((each) => !isLedTo(each)), ...installing.filter(isLedTo)],
    rest.filter(({ type }) => type === 'helm'),
    rest.filter(({ type }) => type !== 'helm'),
  ];
}

async function renderCandidate(
  checkout: Checkout,
  { path, type, files }: Candidate,
  namespace?: string,
): Promise<Rendering> {
  const [file = path] = files;
  const requester = { subject: checkout.shown(path), origin: { file: checkout.shown(file) } };
  if (type === 'kustomize') return kustomize(checkout, { ...requester, folder: path });
  if (type === 'helm') {
    const name = basename(path)
      .toLowerCase()
      .replace(/[^a-z\d]+/g, '-')
      .slice(0, 53)
      .replace(/^-|-$/g, '');
    return renderLocalChart(checkout, path, { ...requester, namespace, name, values: {} });
  }
  const parts = files.map((each): Partial<Rendering> => {
    const contents = checkout.contentsOf(each);
    if (contents.type !== 'invalid') return { objects: objectsAsApplied(contents) };
    return failure({ subject: checkout.shown(each), origin: { file: checkout.shown(each) } }, contents.error.message);
  });
  return joined([...parts, { files }]);
}

/** Marks installers as dealt with, so that the rules do not count them as gaps a second time. */
const markFollowed = (located: Located): Located =>
  isInstaller(located) ? { ...located, origin: { ...located.origin, followed: true } } : located;

/** A unit for the cluster of `seed`, and one for each other cluster that its installers send objects to. */
export async function unitsFrom(
  checkout: Checkout,
  seed: Rendering,
  about: Pick<Unit, 'path' | 'inner' | 'type'>,
  { namespace, sources = [] }: { readonly namespace?: string; readonly sources?: readonly Located[] },
): Promise<Unit[]> {
  const own = about.type === 'manifests' ? seed.objects : seed.objects.map((located) => substituted(located));
  const placed = namespace ? withNamespace(own, namespace) : own;
  const filesOf = (found: ReadonlyMap<string, Rendering>): Set<string> =>
    new Set([...found.values()].flatMap(({ files }) => files));
  const appliesSeed = (files: ReadonlySet<string>): boolean =>
    seed.files.length > 0 && seed.files.every((file) => files.has(file));
  // Flux's own Kustomization may patch the others in its folder, so they are followed as it applies them.
  const roots = placed.filter(
    (each) => isInstaller(each) && foldersOf(checkout, each).some((folder) => isWithin(folder, identityOf(about.path))),
  );
  const fromRoots = await follow(checkout, placed, sources, roots);
  const installed = appliesSeed(filesOf(fromRoots)) ? fromRoots : await follow(checkout, placed, sources);
  const applied = filesOf(installed);
  // An installer may apply the very files that it came from, and its version is the one that stays.
  const shown = new Set([...applied].map((file) => checkout.shown(file)));
  const isReplaced = ({ origin }: { readonly origin: Located['origin'] }): boolean => shown.has(origin.file ?? '');
  const kept = { ...seed, objects: own.filter((each) => !isReplaced(each)) };
  return [...installed].map(([destination, rendering]) => {
    const all = joined([destination || appliesSeed(applied) ? {} : kept, rendering]);
    const objects = withNamespace(all.objects, namespace).map(markFollowed);
    return { ...about, ...all, objects, isGitOps: applied.size > 0, destination: destination || undefined };
  });
}

export async function divide(checkout: Checkout, folders: readonly Folder[], namespace?: string): Promise<Division> {
  const unused = new Map<string, string>();
  const candidates = candidatesIn(checkout, folders, unused);
  const isSource = ({ object }: Located): boolean => /^source\.\w+\.fluxcd\.io\//.test(object.apiVersion);
  const sources = folders.flatMap(({ files }) =>
    files.flatMap((file) => objectsIn(checkout.contentsOf(file)).filter(isSource)),
  );

  const started = new Map<Candidate, Unit[]>();
  /** The candidates that each file went into. */
  const users = new Map<string, Set<Candidate>>();
  const start = async (candidate: Candidate): Promise<void> => {
    const files = candidate.files.filter((file) => !users.has(file));
    if (files.length === 0) return;
    const { path, type } = candidate;
    const seed = await renderCandidate(checkout, { ...candidate, files }, namespace);
    const about = { path: checkout.shown(path), inner: relative(checkout.folder, path), type };
    const units = await unitsFrom(checkout, seed, about, { namespace, sources });
    started.set(candidate, units);
    for (const file of [...files, ...units.flatMap((unit) => unit.files)])
      cached(users, file, () => new Set()).add(candidate);
  };
  const [installing, ...later] = inOrder(checkout, candidates);
  for (const candidate of installing) await start(candidate);
  for (const group of later) await Promise.all(group.map(start));

  // A candidate that was rendered before the one that applies it is dropped. Of two that apply each other, one stays.
  for (const candidate of candidates.filter((each) => started.has(each))) {
    const isApplier = (user: Candidate): boolean => user !== candidate && started.get(user)?.[0]?.isGitOps === true;
    const isPart = (user: Candidate): boolean =>
      candidate.type === 'helm' && user.type === 'kustomize' && started.has(user);
    const isApplied = (file: string): boolean =>
      [...(users.get(file) ?? [])].some((user) => isApplier(user) || isPart(user));
    if (candidate.files.every(isApplied)) started.delete(candidate);
  }
  const units = candidates.flatMap((candidate) => started.get(candidate) ?? []);
  return { units, used: new Set(users.keys()), unused };
}
