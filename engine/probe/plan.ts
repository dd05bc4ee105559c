/** Decides who dials what. It changes nothing, so `--dry-run` shows exactly this. */
import { isIP } from 'node:net';
import { type Cluster, clusterOf } from '../../gate/cluster';
import { distinctBy } from '../../gate/cluster/collections';
import { type JudgedFlow, judgeFlows, verdictOf } from '../../gate/flows';
import type { GateInput } from '../../gate/input';
import { trace } from '../../gate/trace';
import { clientPods } from '../../gate/trace/source';
import type { Dial } from '../../model/dial';
import { type Address, hostAndPort } from '../../model/endpoint';
import { type Flow, OUTSIDE } from '../../model/flow';
import { canonical } from '../../model/json';
import type { KubeObject } from '../../model/objects';
import { hasPlaceholder } from '../../model/symbols';
import { type Identity, identityOf, isInMesh, type Obstacle, OUT_OF_MESH } from './identity';
import { type Target, targetOf } from './target';

export interface Attempt {
  readonly identity: Identity;
  readonly dial: Dial;
}

export interface DialledFlow extends JudgedFlow {
  /** The flow as it is written. For a forbidden one, the target's addresses follow: a failed lookup protects nothing. */
  readonly attempts: readonly Attempt[];
  readonly target: Target;
  /** What can show that a forbidden flow's target listens. */
  readonly control?: Attempt | 'readiness probe';
  readonly inMesh: boolean;
}

/** A pod under a policy of its own that denies all egress. If it gets anywhere, the cluster enforces no policy. */
export interface Canary {
  readonly policy: KubeObject;
  readonly attempts: readonly Attempt[];
}

export interface ProbePlan {
  readonly flows: readonly (DialledFlow | (JudgedFlow & Obstacle))[];
  readonly canary?: Canary;
}

const CANARY_LABEL = 'underlay.dev/canary';
const MOST_CANARY_DIALS = 8;
const MOST_CONTROL_CLIENTS = 200;

/** A flow is taken to speak TLS where it names a TLS server, dials port 443, or passes a gateway on a port but 80. */
function serverNameOf({ flow: { sni, to, protocol, direct }, trace: { hops } }: JudgedFlow): string | undefined {
  const routed = to.port !== 80 && hops.some(({ step }) => step === 'route');
  const implied = protocol !== 'UDP' && !direct && !isIP(to.host) && (to.port === 443 || routed);
  return sni ?? (implied ? to.host.replace(/\.$/, '') : undefined);
}

/** The first client, of those that the flows name and of unlabelled pods, that the gate expects to reach the target. */
function controlFor(cluster: Cluster, flow: Flow, target: Target): DialledFlow['control'] {
  if (target.passesReadinessProbe) return 'readiness probe';
  const { protocol = 'TCP', sni } = flow;
  const promised = (cluster.input.flows ?? []).filter(({ expect, fromHost }) => expect === 'reachable' && !fromHost);
  const likely = promised.filter(
    (other) => other.to.port === flow.to.port || other.endpoint?.name === flow.endpoint?.name,
  );
  const unlabelled = [...target.pods, flow.from, { namespace: 'default' }].map(({ namespace }) => ({
    namespace,
    labels: {},
  }));
  const clients = distinctBy(
    [...likely.map(({ from }) => from), ...unlabelled, ...promised.map(({ from }) => from)],
    canonical,
  );
  for (const from of clients.slice(0, MOST_CONTROL_CLIENTS)) {
    const identity = identityOf(cluster, { from });
    if ('obstacle' in identity || clientPods(cluster, from).some((pod) => isInMesh(cluster, pod))) continue;
    const to = [...target.addresses, flow.to].find(
      (address) => verdictOf(cluster, { from, to: address, protocol, sni }).verdict === 'reachable',
    );
    if (to) return { identity, dial: { ...to, protocol, sni, expect: 'open' } };
  }
  return undefined;
}

function planFlow(cluster: Cluster, judged: JudgedFlow): ProbePlan['flows'][number] {
  const { flow } = judged;
  if (flow.fromHost) return { ...judged, obstacle: 'its client is no pod' };
  if (flow.to.host === OUTSIDE) return { ...judged, obstacle: 'it is promised a range, with no server to dial' };
  const identity = identityOf(cluster, flow);
  if ('obstacle' in identity) return { ...judged, ...identity };
  const target = targetOf(cluster, flow);
  const named = flow.direct || hasPlaceholder(flow.to.host) ? target.addresses.slice(0, 1) : [flow.to];
  if (named.length === 0) return { ...judged, obstacle: `no running pod or Service stands behind ${flow.to.host}` };

  const forbidden = flow.expect === 'blocked';
  const kind = {
    protocol: flow.protocol ?? 'TCP',
    sni: serverNameOf(judged),
    expect: forbidden || judged.verdict === 'blocked' ? 'closed' : 'open',
  } as const;
  const addresses = distinctBy([...named, ...(forbidden ? target.addresses : [])], hostAndPort);
  return {
    ...judged,
    attempts: addresses.map((address) => ({ identity, dial: { ...address, ...kind } })),
    target,
    control: forbidden ? controlFor(cluster, flow, target) : undefined,
    inMesh: [...clientPods(cluster, flow.from), ...target.pods].some((pod) => isInMesh(cluster, pod)),
  };
}

function canaryFor(cluster: Cluster, flows: readonly DialledFlow[], name: string): Canary | undefined {
  const namespace = flows[0]?.flow.from.namespace;
  if (namespace === undefined) return undefined;
  const matchLabels = { [CANARY_LABEL]: name };
  const policy = {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name, namespace },
    spec: { podSelector: { matchLabels }, policyTypes: ['Egress'] },
  };
  const labels = { ...matchLabels, ...OUT_OF_MESH.labels };
  const identity = { client: 'the canary', namespace, labels, annotations: OUT_OF_MESH.annotations, spec: {} };
  // Policies add up, so one that selects the whole namespace may still open a target to the canary.
  const input = { ...cluster.input, objects: [...cluster.input.objects, { object: policy, origin: {} }] };
  const isDenied = (to: Address): boolean => trace(input, { from: { namespace, labels }, to }).failsAt === 'egress';
  const targets = flows
    .filter(({ flow }) => flow.protocol !== 'UDP')
    .flatMap(({ flow, target }) => target.addresses.at(-1) ?? (isIP(flow.to.host) ? flow.to : []));
  const attempts = distinctBy(targets, hostAndPort)
    .filter(isDenied)
    .slice(0, MOST_CANARY_DIALS)
    .map((address): Attempt => ({ identity, dial: { ...address, protocol: 'TCP', expect: 'closed' } }));
  return attempts.length > 0 ? { policy, attempts } : undefined;
}

/** `input` holds the live cluster's objects and the flows. `canaryName` must be this run's own. */
export function planProbe(input: GateInput, canaryName: string): ProbePlan {
  const cluster = clusterOf(input);
  const flows = judgeFlows(input).map(({ flow, verdict, trace }) => planFlow(cluster, { flow, verdict, trace }));
  const dialled = flows.filter((flow) => 'attempts' in flow);
  return { flows, canary: canaryFor(cluster, dialled, canaryName) };
}
