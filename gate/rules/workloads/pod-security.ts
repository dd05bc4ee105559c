import { hasPlaceholder } from '../../../model/symbols';
import type { Cluster } from '../../cluster';
import { listed, memoize } from '../../cluster/collections';
import { namespaceLabels } from '../../cluster/selectors';
import { containersIn, workloads } from '../../cluster/workloads';
import { type BuiltInRule, finding } from '../rule';
import { CONTROLS } from './pod-security-standards';

const ENFORCE = 'pod-security.kubernetes.io/enforce';
const ENFORCE_VERSION = `${ENFORCE}-version`;

/** Whether some admission policy may fill in a pod's security context before Pod Security sees it. */
const mutatesPods = memoize(
  (cluster: Cluster) =>
    cluster.all(
      'ClusterPolicy.kyverno.io',
      'MutatingPolicy.policies.kyverno.io',
      'Assign.mutations.gatekeeper.sh',
      'MutatingAdmissionPolicy.admissionregistration.k8s.io',
      'SecurityContextConstraints.security.openshift.io',
    ).length > 0,
);

export const podSecurity: BuiltInRule = {
  id: 'pod-security',
  why: "Pod Security admission accepts a workload and then refuses each of its pods, which shows only in the workload's events.",
  reports: `A pod template breaks the level, \`baseline\` or \`restricted\`, that its Namespace enforces, at the version
    that the Namespace pins. A breach of \`restricted\` alone is a warning where the input has Kyverno, Gatekeeper or
    other policies that may fill in the missing fields.`,
  ignores: `The \`warn\` and \`audit\` labels, injected sidecars, and a default level or exemptions in the API server's
    own configuration.`,
  fix: 'Change the fields that the finding lists, or move the workload to a namespace that allows them.',
  check: (cluster) =>
    workloads(cluster).flatMap((workload) => {
      const labels = namespaceLabels(cluster, workload.namespace) ?? {};
      const { [ENFORCE]: level, [ENFORCE_VERSION]: version = 'latest' } = labels;
      // A stand-in has none of its chart's security settings.
      if ((level !== 'baseline' && level !== 'restricted') || workload.origin.chart?.from === 'contract') return [];
      const minor = Number(/^v1\.(\d+)$/.exec(version)?.[1] ?? Infinity);
      const pod = { ...workload, minor, containers: containersIn(workload) };
      const breachesOf = (wanted: string): string[] =>
        CONTROLS.filter((control) => control.level === wanted && (control.since ?? 0) <= minor)
          .flatMap((control) => control.breaches(pod))
          .filter((breach) => !hasPlaceholder(breach));
      const baseline = breachesOf('baseline');
      const breaches = level === 'restricted' ? [...baseline, ...breachesOf('restricted')] : baseline;
      if (breaches.length === 0) return [];
      const message = `breaks the Pod Security level ${level}, which its namespace enforces: it ${listed(breaches, 8)}; change that, or use another namespace`;
      return finding(
        workload,
        message,
        workload.specField,
        baseline.length === 0 && mutatesPods(cluster) ? 'warning' : 'error',
      );
    }),
};
