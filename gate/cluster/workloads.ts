import { at, type JsonObject, objectAt, objectsAt, textAt, textsAt } from '../../model/json';
import { qualified } from '../../model/objects';
import { concatMap, indexBy, memoize } from './collections';
import type { Cluster, Field, Stored } from './index';

const TEMPLATE = ['spec', 'template'];

/** The kinds that run pods, and where each keeps its pod template. */
const TEMPLATES = {
  'Deployment.apps': TEMPLATE,
  'StatefulSet.apps': TEMPLATE,
  'DaemonSet.apps': TEMPLATE,
  'Rollout.argoproj.io': TEMPLATE,
  'CronJob.batch': ['spec', 'jobTemplate', ...TEMPLATE],
  'Job.batch': TEMPLATE,
  'ReplicaSet.apps': TEMPLATE,
  ReplicationController: TEMPLATE,
  PodTemplate: ['template'],
  Pod: [],
};

/** Something that runs pods, or a Pod itself. */
export interface Workload extends Stored {
  readonly template: JsonObject;
  readonly spec: JsonObject;
  /** Where `spec` is in the object. */
  readonly specField: Field;
}

export const everyWorkload = memoize((cluster: Cluster): Workload[] =>
  concatMap(Object.entries(TEMPLATES), ([kind, field]) => {
    const specField = [...field, 'spec'];
    return cluster.all(kind).map(({ object, origin, namespace, name, title }) => {
      const template = objectAt(object, ...field);
      return { object, origin, kind, namespace, name, title, template, spec: objectAt(template, 'spec'), specField };
    });
  }),
);

const byName = memoize((cluster: Cluster) => indexBy(everyWorkload(cluster), qualified));

/** Workloads of different kinds may share a name; long-running kinds come first. */
export function workloadsNamed(cluster: Cluster, namespace: string, name: string): readonly Workload[] {
  return byName(cluster).get(qualified({ namespace, name })) ?? [];
}

function ownerOf(cluster: Cluster, { object, namespace }: Workload): Workload | undefined {
  if (!object.metadata.ownerReferences) return undefined;
  const hash = textAt(object, 'metadata', 'labels', 'pod-template-hash');
  return objectsAt(object, 'metadata', 'ownerReferences').flatMap((reference) => {
    const name = textAt(reference, 'name') ?? '';
    const owners = workloadsNamed(cluster, namespace, name).filter((each) => each.object.kind === reference.kind);
    // Listings often leave out the ReplicaSet between a Deployment and its pods.
    if (owners.length > 0 || reference.kind !== 'ReplicaSet') return owners;
    const deployment = name.slice(0, hash ? -hash.length - 1 : name.lastIndexOf('-'));
    return workloadsNamed(cluster, namespace, deployment).filter(({ kind }) => kind === 'Deployment.apps');
  })[0];
}

/** The outermost workload in the input that this one was made from. The bound ends a loop of owners. */
export function rootOf(cluster: Cluster, workload: Workload, bound = 4): Workload {
  const owner = bound > 0 ? ownerOf(cluster, workload) : undefined;
  return owner ? rootOf(cluster, owner, bound - 1) : workload;
}

/** What people wrote, without the ReplicaSets, Jobs and Pods that controllers made from it. */
export const workloads = memoize((cluster: Cluster) =>
  everyWorkload(cluster).filter((workload) => rootOf(cluster, workload) === workload),
);

export interface Container {
  readonly container: JsonObject;
  readonly field: Field;
}

const CONTAINER_LISTS = ['initContainers', 'containers'];

/** In the order in which they start. */
export function containersIn({ spec }: { readonly spec: JsonObject }): JsonObject[] {
  const main = objectsAt(spec, 'containers');
  return spec.initContainers ? objectsAt(spec, 'initContainers').concat(main) : main;
}

/** The same, each with its place in the object. */
export const containersOf = memoize(({ spec, specField }: Workload): readonly Container[] =>
  concatMap(CONTAINER_LISTS, (list) =>
    objectsAt(spec, list).map((container, index) => ({ container, field: [...specField, list, index] })),
  ),
);

const takesSettings = ({ env, envFrom, command, args }: JsonObject): boolean =>
  Boolean(env ?? envFrom ?? command ?? args);

/** The workloads that give their programs any variable, argument, volume or DNS setting. */
export const configuredWorkloads = memoize((cluster: Cluster) =>
  workloads(cluster).filter((workload) => {
    const { volumes, dnsConfig, hostAliases } = workload.spec;
    return Boolean(volumes ?? dnsConfig ?? hostAliases) || containersIn(workload).some(takesSettings);
  }),
);

/** The value that follows a flag of a container's command line, after a space or an equals sign. */
export function flagOf(container: JsonObject, flag: string): string | undefined {
  const words = [...textsAt(container, 'command'), ...textsAt(container, 'args')].flatMap((word) => word.split('='));
  const place = words.findIndex((word) => word === `-${flag}` || word === `--${flag}`);
  return place < 0 ? undefined : words[place + 1];
}

export interface Variable {
  readonly name: string;
  /** Undefined where it comes from elsewhere, through `valueFrom`. */
  readonly value?: string;
  readonly entry: JsonObject;
  readonly field: Field;
}

export const variablesOf = memoize((workload: Workload): Variable[] =>
  containersOf(workload).flatMap(({ container, field }) =>
    objectsAt(container, 'env').map((entry, index) => {
      const value = at(entry, 'value') ?? (entry.valueFrom ? undefined : '');
      return {
        name: textAt(entry, 'name') ?? '',
        value: typeof value === 'object' || value === undefined ? undefined : String(value),
        entry,
        field: [...field, 'env', index],
      };
    }),
  ),
);
