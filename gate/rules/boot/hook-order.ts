import { qualified } from '../../../model/objects';
import type { Cluster, Field, Stored } from '../../cluster';
import { areSyncedTogether, earlierStep, usesSteps } from '../../cluster/boot-order';
import { accountOf } from '../../cluster/rbac';
import { type Workload, workloads } from '../../cluster/workloads';
import { isActive, producersOf, referencesOf } from '../references';
import { type BuiltInRule, finding } from '../rule';

interface Prerequisite {
  readonly title: string;
  /** Each object that would bring it into being. */
  readonly sources: readonly Stored[];
  readonly field: Field;
}

function prerequisitesOf(cluster: Cluster, workload: Workload): Prerequisite[] {
  const account = {
    kind: 'ServiceAccount',
    ...accountOf(workload),
    field: [...workload.specField, 'serviceAccountName'],
  };
  const required = referencesOf(workload).filter(({ optional }) => !optional);
  return [...(account.name === 'default' ? [] : [account]), ...required].map((reference) => {
    const title = `${reference.kind} ${qualified(reference)}`;
    const producers = reference.kind === 'Secret' ? producersOf(cluster, reference) : [];
    return {
      title,
      sources: [...cluster.definitionsOf(reference.kind, reference), ...producers],
      field: reference.field,
    };
  });
}

export const hookOrder: BuiltInRule = {
  id: 'hook-order',
  why: 'Helm and Argo CD wait for a hook or wave before they apply the next, so a pod that needs a later object never starts on a first install.',
  reports: `A pod needs a ServiceAccount, Secret or ConfigMap of a later hook phase, hook weight or sync wave of its own
    Application or release. A Secret counts from the step of its Certificate, ExternalSecret or SealedSecret. It is a
    warning for plain files in different folders, and where the object is a \`post-install\` hook, since Helm waits for
    pods only with \`--wait\`.`,
  ignores:
    'Optional references, CronJobs, and hooks that a first install does not run, such as `pre-upgrade` and `test`.',
  fix: 'Give the object the same hook as the pod, with a lower weight or wave, or run the pod later.',
  check: (cluster) =>
    (usesSteps(cluster) ? workloads(cluster) : [])
      .filter((workload) => isActive(workload) && workload.kind !== 'CronJob.batch')
      .flatMap((workload) =>
        prerequisitesOf(cluster, workload).flatMap(({ title, sources, field }) => {
          const [source] = sources;
          const order = source && sources.every((each) => earlierStep(workload, each)) && earlierStep(workload, source);
          if (!order) return [];
          const waits = order.early !== 'phase Sync' || order.late !== 'phase post-install';
          const message = `comes in ${order.early}, but needs ${title}, which comes only in ${order.late}; move one of them`;
          return finding(workload, message, field, waits && areSyncedTogether(workload, source) ? 'error' : 'warning');
        }),
      ),
};
