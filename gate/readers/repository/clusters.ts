/**
 * Which units meet in one cluster. A repository seldom says, so units are judged together unless something shows that
 * they are alternatives, as two overlays of one base are.
 */
import { basename, dirname } from 'node:path';
import { canonical } from '../../../model/json';
import { kindOf } from '../../../model/kinds';
import { append, indexBy, memoize } from '../../cluster/collections';
import type { Located, UnrenderedSource } from '../../input';
import { isInstaller } from './follow';
import { environmentOf, isExample, variantOf } from './layout';
import type { Unit } from './units';

export interface Grouping {
  readonly name: string;
  readonly units: readonly Unit[];
  /** What other units may add to this cluster, so that its absence proves nothing. */
  readonly apart: readonly UnrenderedSource[];
  /** False for examples, and for what Flux or Argo CD leave out in a repository that they deploy. */
  readonly isMain: boolean;
}

const WORKLOADS = new Set(['Deployment', 'StatefulSet', 'DaemonSet', 'CronJob', 'Rollout', 'Application']);

const keyOf = ({ object, origin }: Located): string =>
  `${kindOf(object)} ${object.metadata.namespace ?? (origin.assumedNamespace ? 'default' : '')}/${object.metadata.name}`;
const definitionsOf = memoize((unit: Unit) => new Map(unit.objects.map((located) => [keyOf(located), located])));
const contentOf = memoize(({ object }: Located) => canonical(object));

/** Whether the objects that two units both define show them to be alternatives. */
function overlapsAsAlternative(a: Unit, b: Unit, shared: readonly string[]): boolean {
  const pairs = shared.map((key) => [a, b].flatMap((unit) => definitionsOf(unit).get(key) ?? []));
  if (pairs.flat().some((located) => WORKLOADS.has(located.object.kind) || isInstaller(located))) return true;
  // Folders of manifests and Applications are applied as they are, so one object in two of them is a name collision.
  const isApplied = (unit: Unit): boolean => (unit.type === 'manifests' || unit.isGitOps) && !isExample(unit.inner);
  const isPlaced = !pairs.flat().some(({ origin }) => origin.assumedNamespace);
  if (isApplied(a) && isApplied(b) && isPlaced) {
    const fewest = environmentOf(a.inner) === environmentOf(b.inner) ? 2 : 1;
    return shared.length >= fewest && shared.length * 2 > Math.min(a.objects.length, b.objects.length);
  }
  return pairs.some((pair) => new Set(pair.map(contentOf)).size > 1);
}

/** The alternatives of each unit. `named` tells the units that the user named one by one, and so means to meet. */
function alternativesAmong(units: readonly Unit[], argumentOf: (unit: Unit) => number): Map<Unit, Set<Unit>> {
  const alternatives = new Map(units.map((unit) => [unit, new Set<Unit>()]));
  if (units.length < 2) return alternatives;
  const holders = indexBy(units, (unit) => [...definitionsOf(unit).keys()]);
  const families = indexBy(units, (unit) => variantOf(unit.inner)?.family ?? []);
  for (const [unit, own] of alternatives) {
    const shared = new Map<Unit, string[]>();
    for (const key of definitionsOf(unit).keys()) {
      for (const other of holders.get(key) ?? []) if (other !== unit) append(shared, other, key);
    }
    for (const [other, keys] of shared) {
      const isNamedTogether =
        argumentOf(unit) !== argumentOf(other) && [unit, other].some(({ type }) => type === 'manifests');
      if (!isNamedTogether && overlapsAsAlternative(unit, other, keys)) own.add(other);
    }
    const variant = variantOf(unit.inner);
    for (const other of (variant && families.get(variant.family)) ?? []) {
      if (argumentOf(unit) === argumentOf(other) && variantOf(other.inner)?.name !== variant?.name) own.add(other);
    }
  }
  return alternatives;
}

/** A gap for the namespaces that a unit fills. */
function asGap(unit: Unit): UnrenderedSource {
  const own = unit.objects.map(
    ({ object, origin }) => object.metadata.namespace ?? (origin.assumedNamespace ? 'default' : []),
  );
  const namespaces = [...new Set([...own.flat(), ...unit.unrendered.flatMap((source) => source.namespaces ?? [])])];
  const reason = 'it is judged apart, and may be applied to the same cluster';
  return { subject: unit.path, reason, namespaces, origin: { file: unit.path }, apart: true };
}
const gapOf = memoize(asGap);

/** The clusters that these units make. A unit that has no alternative is in each. */
function partition(
  units: readonly Unit[],
  argumentOf: (unit: Unit) => number,
): Pick<Grouping, 'name' | 'units' | 'apart'>[] {
  const alternatives = alternativesAmong(units, argumentOf);
  const excludes = (group: readonly Unit[], unit: Unit): boolean =>
    group.some((member) => alternatives.get(unit)?.has(member));
  // A folder that redefines a few objects of a larger one is applied over it, and relies on the rest.
  const isReplaced = (unit: Unit, members: readonly Unit[]): boolean =>
    members.some(
      (member) =>
        alternatives.get(unit)?.has(member) &&
        (environmentOf(member.inner) !== undefined || member.objects.length * 2 >= unit.objects.length),
    );
  const variants = units.filter((unit) => alternatives.get(unit)?.size);
  const groups = [...indexBy(variants, ({ inner, path }) => environmentOf(inner || path) ?? basename(path))].flatMap(
    ([hint, alike]) => {
      const found: Unit[][] = [];
      for (const unit of alike) {
        const group = found.find((each) => !excludes(each, unit));
        if (group) group.push(unit);
        else found.push([unit]);
      }
      const isShared =
        found.length === 1 && (alike.length > 1 || alike.some(({ path }) => environmentOf(path) === hint));
      return found.map((members) => ({ members, name: isShared ? hint : (members[0]?.path ?? hint) }));
    },
  );
  if (groups.length === 0) return [{ name: '', units, apart: [] }];
  return groups.map(({ name, members }) => ({
    name,
    units: units.filter((unit) => members.includes(unit) || !alternatives.get(unit)?.size),
    apart: variants.filter((unit) => !members.includes(unit) && !isReplaced(unit, members)).map(gapOf),
  }));
}

const UNDEPLOYED = 'not deployed by Flux or Argo CD';

/** `found` holds the units of each path that the user named. */
export function groupIntoClusters(found: readonly (readonly Unit[])[]): Grouping[] {
  const argument = new Map(found.flatMap((units, index) => units.map((unit) => [unit, index] as const)));
  const poolOf = new Map(
    found.flatMap((units) => {
      const isReal = ({ inner }: Unit): boolean => !isExample(inner);
      const hasGitOps = units.some((unit) => unit.isGitOps && isReal(unit));
      return units.map((unit): [Unit, string] => {
        if (!isReal(unit)) return [unit, unit.type === 'manifests' ? dirname(unit.path) : unit.path];
        return [unit, hasGitOps && !unit.isGitOps ? UNDEPLOYED : ''];
      });
    }),
  );
  const units = found.flat().filter((unit) => unit.objects.length + unit.unrendered.length > 0);
  const main = units.filter((unit) => poolOf.get(unit) === '');
  const pools = indexBy(units, (unit) => [poolOf.get(unit), unit.destination].filter(Boolean).join(': '));
  const groupings = [...pools].flatMap(([pool, members]) => {
    const isMain = members.some((unit) => poolOf.get(unit) === '');
    return partition(members, (unit) => argument.get(unit) ?? 0).map((cluster) => ({
      ...cluster,
      name: [pool, cluster.name].filter(Boolean).join(': ') || 'main',
      apart: [...cluster.apart, ...(isMain ? [] : main.map(gapOf))],
      isMain,
    }));
  });
  return groupings.sort((a, b) => Number(b.isMain) - Number(a.isMain));
}
