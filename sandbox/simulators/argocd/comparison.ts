/** An Application's objects, as its sources want them and as the cluster has them. */
import { hasStatus, referenceTo } from '../../../kube/client';
import { canonical, type JsonObject, textAt } from '../../../model/json';
import { groupOf, type KubeObject, titleOf } from '../../../model/objects';
import type { Cluster, View } from '../../cluster';
import { type Health, HEALTH_ORDER, healthOf } from '../../health';
import { CRD, uidOf } from '../../kinds';
import { identityOf, withAnnotations } from '../../manifests';

export const MANAGER = 'argocd-controller';

const TRACKING = 'argocd.argoproj.io/tracking-id';

export interface Resource {
  /** Left out: no source has it any more, so it is to be pruned. */
  readonly desired?: KubeObject;
  readonly live?: KubeObject;
  /** The desired object, else the live one. */
  readonly object: KubeObject;
  readonly synced: boolean;
}

export function destinationOf(application: KubeObject): string {
  return textAt(application, 'spec', 'destination', 'namespace') ?? '';
}

function trackingId(application: KubeObject, object: KubeObject): string {
  const { namespace = destinationOf(application), name } = object.metadata;
  return `${application.metadata.name}:${groupOf(object)}/${object.kind}:${namespace}/${name}`;
}

export function tracked(application: KubeObject, object: KubeObject): KubeObject {
  return object.kind === CRD.kind ? object : withAnnotations(object, { [TRACKING]: trackingId(application, object) });
}

/** Empty for an object that is no hook. */
export function hookEvents({ metadata: { annotations } }: KubeObject): string[] {
  const events = annotations?.['argocd.argoproj.io/hook'] ?? annotations?.['helm.sh/hook'];
  return events?.split(',').map((event) => event.trim()) ?? [];
}

/** The live objects that name this Application, and themselves: a copy of the annotation claims nothing. */
export function ownedBy(application: KubeObject, view: View): KubeObject[] {
  const owned = view.find((it) => {
    const id = it.metadata.annotations?.[TRACKING];
    return id !== undefined && id === trackingId(application, it);
  });
  return [...new Map(owned.map((object) => [uidOf(object), object])).values()];
}

/** `Prune=false` and `Delete=false` count only on the object itself. */
export function hasOption({ metadata: { annotations } }: KubeObject, option: string): boolean {
  return (annotations?.['argocd.argoproj.io/sync-options'] ?? '').split(',').some((it) => it.trim() === option);
}

export function sharedWarnings(application: KubeObject, resources: readonly Resource[]): string[] {
  return resources.flatMap(({ live }) => {
    const owner = live?.metadata.annotations?.[TRACKING]?.split(':')[0];
    const { name } = application.metadata;
    return live && owner && owner !== name ? [`${titleOf(live)} is part of applications ${name} and ${owner}`] : [];
  });
}

function contentOf(object: KubeObject): string {
  const metadata = { ...object.metadata, managedFields: undefined, resourceVersion: undefined, generation: undefined };
  return canonical({ ...object, metadata, status: undefined });
}

/** Compares by a dry run on the server, so that defaults and other managers' fields are no difference. */
export class Comparer {
  private readonly verdicts = new WeakMap<KubeObject, { readonly content: string; readonly synced: boolean }>();

  constructor(private readonly cluster: Cluster) {}

  async compare(application: KubeObject, objects: readonly KubeObject[], view: View): Promise<Resource[]> {
    const resources: Resource[] = [];
    for (const desired of objects) {
      const live = await view.get(referenceTo(desired));
      resources.push({
        desired,
        live,
        object: desired,
        synced: live !== undefined && (await this.matches(desired, live)),
      });
    }
    const wanted = new Set(objects.map(identityOf));
    const extra = ownedBy(application, view).filter(
      (live) => !wanted.has(identityOf(live)) && hookEvents(live).length === 0,
    );
    return [...resources, ...extra.map((live) => ({ live, object: live, synced: false }))];
  }

  private async matches(desired: KubeObject, live: KubeObject): Promise<boolean> {
    if (desired.kind === CRD.kind) return true;
    const content = contentOf(live);
    const known = this.verdicts.get(desired);
    if (known?.content === content) return known.synced;
    // With the version, a copy that is behind cannot pass for a difference: its own watch event brings the next run.
    const resourceVersion = live.metadata.resourceVersion;
    const result = await this.cluster.kube
      .apply({ ...desired, metadata: { ...desired.metadata, resourceVersion } }, MANAGER, { dryRun: true })
      .catch((error: unknown) => {
        if (hasStatus(error, 0, 409)) throw error;
      });
    const synced = result !== undefined && contentOf(result) === content;
    this.verdicts.set(desired, { content, synced });
    return synced;
  }
}

export function worstHealth(resources: readonly Resource[]): Health['status'] {
  const all = resources.flatMap(({ desired, live }) => (desired ? [healthOf(live)?.status] : []));
  return HEALTH_ORDER.findLast((status) => all.includes(status)) ?? 'Healthy';
}

export function resourceStatus({ desired, live, object, synced }: Resource): JsonObject {
  return {
    group: groupOf(object) || undefined,
    version: object.apiVersion.split('/').at(-1),
    kind: object.kind,
    namespace: object.metadata.namespace,
    name: object.metadata.name,
    status: synced ? 'Synced' : 'OutOfSync',
    health: healthOf(live),
    requiresPruning: desired ? undefined : true,
  };
}
