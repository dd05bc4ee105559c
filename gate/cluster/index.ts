import type { ClusterFacts } from '../../model/declarations';
import { canonical, textAt } from '../../model/json';
import { isKubeObject, type KubeObject, type ObjectName, qualified } from '../../model/objects';
import type { GateInput, Located, Origin } from '../input';
import { append, compare, concatMap, indexBy, memoize } from './collections';
import { CLUSTER_SCOPED, CRD, kindOf } from '../../model/kinds';

/** An object under the name by which a cluster would store it. */
export interface Stored extends Located, ObjectName {
  /** As `kindOf` gives it. */
  readonly kind: string;
  /** Empty for a kind that has none. */
  readonly namespace: string;
  /** `Service ziti/ziti-router-edge` */
  readonly title: string;
}

/** An object, or a field in it, that a finding or a hop points at. */
export interface Source {
  readonly origin: Origin;
  readonly field?: Field;
}

/** The path to a field within an object, such as `['spec', 'ports', 0]`. */
export type Field = readonly (string | number)[];

export function positionOf({ origin, field }: Source): { file?: string; line?: number; path?: string } {
  const { file, path } = origin;
  const line = origin.line?.(field);
  return { ...(file !== undefined && { file }), ...(line !== undefined && { line }), ...(path && { path }) };
}

export function definedKind(crd: KubeObject): string {
  return `${textAt(crd, 'spec', 'names', 'kind')}.${textAt(crd, 'spec', 'group')}`;
}

/** The order in which definitions of one name replace each other. Content breaks ties, so file order never counts. */
function byPrecedence(a: Stored, b: Stored): number {
  return (
    Number(b.origin.live ?? false) - Number(a.origin.live ?? false) ||
    (a.origin.order ?? 0) - (b.origin.order ?? 0) ||
    compare(canonical(a.object), canonical(b.object)) ||
    compare(a.origin.file ?? '', b.origin.file ?? '')
  );
}

/** The kinds that have no namespace. */
function clusterScopedKinds(objects: readonly Located[]): Set<string> {
  const defines = ({ object }: Located): boolean =>
    object.kind === 'CustomResourceDefinition' &&
    kindOf(object) === CRD &&
    textAt(object, 'spec', 'scope') === 'Cluster';
  return new Set([...CLUSTER_SCOPED, ...objects.filter(defines).map(({ object }) => definedKind(object))]);
}

interface OfKind {
  /** In the order of their names. */
  readonly objects: readonly Stored[];
  /** By `namespace/name`. */
  readonly definitions: ReadonlyMap<string, readonly Stored[]>;
}

function store(kind: string, located: readonly Located[], isNamespaced: boolean): OfKind {
  const definitions = new Map<string, Stored[]>();
  for (const { object, origin } of located) {
    const { name, namespace: stated } = object.metadata;
    const namespace = isNamespaced ? (typeof stated === 'string' && stated) || 'default' : '';
    const key = qualified({ namespace, name });
    append(definitions, key, { object, origin, kind, namespace, name, title: `${object.kind} ${key}` });
  }
  const lastOf = (rivals: Stored[] = []): Stored | undefined =>
    rivals.length > 1 ? rivals.sort(byPrecedence).at(-1) : rivals[0];
  const objects = [...definitions.keys()].sort().map((key) => lastOf(definitions.get(key)));
  return { objects: objects.filter((each) => each !== undefined), definitions };
}

/** The input as one cluster would hold it. Every other index is built from this one, on first use. */
export class Cluster {
  readonly facts: ClusterFacts;
  readonly objects: readonly Stored[];
  private readonly byKind: ReadonlyMap<string, OfKind>;

  constructor(readonly input: GateInput) {
    const located = input.objects.filter(({ object }) => isKubeObject(object));
    const clusterScoped = clusterScopedKinds(located);
    const kinds = [...indexBy(located, ({ object }) => kindOf(object))].sort(([a], [b]) => compare(a, b));
    this.facts = input.cluster ?? {};
    this.byKind = new Map(kinds.map(([kind, own]) => [kind, store(kind, own, !clusterScoped.has(kind))]));
    this.objects = concatMap([...this.byKind.values()], ({ objects }) => objects);
  }

  /** The kinds of which it has objects. */
  get kinds(): string[] {
    return [...this.byKind.keys()];
  }

  all(...kinds: readonly string[]): readonly Stored[] {
    const lists = kinds.map((kind) => this.byKind.get(kind)?.objects ?? []);
    return lists.length > 1 ? concatMap(lists, (list) => list) : (lists[0] ?? []);
  }

  get(kind: string, name: { readonly namespace?: string; readonly name: string }): Stored | undefined {
    return this.definitionsOf(kind, name).at(-1);
  }

  /** All definitions of one object. The last is the one that stays. */
  definitionsOf(kind: string, name: { readonly namespace?: string; readonly name: string }): readonly Stored[] {
    return this.byKind.get(kind)?.definitions.get(qualified(name)) ?? [];
  }

  /** The definitions of each object that has more than one. */
  get redefined(): (readonly Stored[])[] {
    return [...this.byKind.values()].flatMap(({ definitions }) =>
      [...definitions.values()].filter(({ length }) => length > 1),
    );
  }
}

/** Traces and checks of one input share its indexes. */
export const clusterOf = memoize((input: GateInput) => new Cluster(input));

/** `namespace/name`, taken apart. */
export function parseName(text: string, namespace = 'default'): ObjectName {
  const slash = text.indexOf('/');
  return slash < 0 ? { namespace, name: text } : { namespace: text.slice(0, slash), name: text.slice(slash + 1) };
}
