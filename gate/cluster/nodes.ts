/** Whether a pod fits a Node, or a node that a Karpenter NodePool could launch. */
import { at, type JsonObject, type Labels, labelsAt, objectAt, objectsAt, textAt } from '../../model/json';
import type { Cluster, Stored } from './index';
import { equalTo, meets, type Requirement, requirementsAt, type Selector, textOf } from './selectors';
import { containersIn, type Workload } from './workloads';

const POOL_LABEL = 'karpenter.sh/nodepool';

/** Karpenter gives these labels whatever value a pod asks for, unless the pool restricts them. */
const WELL_KNOWN =
  /^(((beta|node|topology|failure-domain\.beta)\.)?kubernetes\.io\/(arch|os|instance-type|zone|region|windows-build)$|karpenter\.sh\/(capacity-|registered|initialized)|karpenter\.(?!sh\/)|topology\.|eks\.amazonaws\.com\/(instance-|compute-type))/;

/** The node lifecycle sets and lifts these by itself. People set others under the same prefixes. */
const PASSING_TAINT =
  /^(node\.kubernetes\.io\/(not-ready|unreachable|unschedulable|network-unavailable|\w+-pressure)$|node\.cloudprovider\.kubernetes\.io\/|karpenter\.sh\/(disrupt|unregistered))/;

export interface Host {
  readonly title: string;
  readonly name: string;
  readonly labels: Labels;
  /** For a pool: the labels that its nodes may get. */
  readonly requirements?: Selector;
  readonly taints: readonly JsonObject[];
  readonly byKarpenter: boolean;
}

function lastingTaints(spec: JsonObject): JsonObject[] {
  return objectsAt(spec, 'taints').filter(
    ({ effect, key }) => effect !== 'PreferNoSchedule' && !PASSING_TAINT.test(textOf(key)),
  );
}

function node({ object, title, name }: Stored): Host {
  const labels = labelsAt(object, 'metadata', 'labels');
  return { title, name, labels, taints: lastingTaints(objectAt(object, 'spec')), byKarpenter: POOL_LABEL in labels };
}

function pool({ object, title, name }: Stored): Host {
  const template = objectAt(object, 'spec', 'template');
  // Nobody can ask for a node by a name that it does not have yet.
  const labels = { ...labelsAt(template, 'metadata', 'labels'), [POOL_LABEL]: name, 'kubernetes.io/hostname': '' };
  const requirements = requirementsAt(template, 'spec', 'requirements');
  return { title, name, labels, requirements, taints: lastingTaints(objectAt(template, 'spec')), byKarpenter: true };
}

export const nodesOf = (cluster: Cluster): Host[] => cluster.all('Node').map(node);
export const poolsOf = (cluster: Cluster): Host[] => cluster.all('NodePool.karpenter.sh').map(pool);

export function isKarpenter(workload: Workload): boolean {
  return (
    textAt(workload.template, 'metadata', 'labels', 'app.kubernetes.io/name') === 'karpenter' ||
    (workload.name === 'karpenter' && workload.kind === 'Deployment.apps') ||
    containersIn(workload).some((container) => textAt(container, 'image')?.includes('karpenter/controller'))
  );
}

/** Whether some value of a label, or its absence, meets both the host and all that a pod asks of that label. */
function canMeet({ labels, requirements }: Host, key: string, asked: Selector): boolean {
  const fixed = textAt(labels, key);
  const offered = requirements?.filter((each) => each.key === key) ?? [];
  const both = [...offered, ...asked];
  const open = requirements && fixed === undefined && (offered.length > 0 || WELL_KNOWN.test(key));
  // Beside the values that are named, one on each side of a bound and one that nobody names stand for all others.
  const around = ({ operator, values }: Requirement): readonly string[] =>
    operator === 'Gt' || operator === 'Lt' ? [-1, 1].map((step) => String(Number(values[0]) + step)) : values;
  const values = open ? [undefined, 'any other', ...both.flatMap(around)] : [fixed];
  return values.some((value) => (open ? both : asked).every((each) => meets(value, each) !== false));
}

/** The requirements that a host fails; of several affinity terms, those of the term that it comes closest to. */
export function unmetOn(host: Host, spec: JsonObject): Selector {
  const required = at(spec, 'affinity', 'nodeAffinity', 'requiredDuringSchedulingIgnoredDuringExecution');
  // Unlike an empty selector, an empty term matches no node.
  const terms = objectsAt(required, 'nodeSelectorTerms')
    .map((term) => [...requirementsAt(term, 'matchExpressions'), ...requirementsAt(term, 'matchFields')])
    .map((term) => (term.length > 0 ? term : [{ key: 'metadata.name', operator: 'In', values: [] }]));
  const named = { ...host, labels: { ...host.labels, 'metadata.name': host.requirements ? '' : host.name } };
  const failures = (terms.length > 0 ? terms : [[]]).map((term) => {
    const asked = [...equalTo(labelsAt(spec, 'nodeSelector')), ...term];
    return asked.filter(
      ({ key }) =>
        !canMeet(
          named,
          key,
          asked.filter((each) => each.key === key),
        ),
    );
  });
  return failures.sort((a, b) => a.length - b.length)[0] ?? [];
}

export function untoleratedOn({ taints }: Host, spec: JsonObject): JsonObject[] {
  const tolerates = (taint: JsonObject, { key, operator, value, effect }: JsonObject): boolean =>
    (!effect || effect === taint.effect) &&
    (operator === 'Exists' ? !key || key === taint.key : key === taint.key && textOf(value) === textOf(taint.value));
  return taints.filter((taint) => !objectsAt(spec, 'tolerations').some((toleration) => tolerates(taint, toleration)));
}
