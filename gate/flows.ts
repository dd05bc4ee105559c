import type { Endpoint } from '../model/endpoint';
import type { Flow } from '../model/flow';
import { type Cluster, clusterOf } from './cluster';
import { concatMap, memoize } from './cluster/collections';
import { describeLocation, type Location, podLocation } from './cluster/locations';
import { onHostNetwork, type Pod } from './cluster/pods';
import { equalTo, selects } from './cluster/selectors';
import type { GateInput, Origin } from './input';
import { type Context, contextOf } from './trace/context';
import { directPaths, forbiddenPaths } from './trace/forbidden';
import { blocked, type Trace, unknown, type Verdict } from './trace/hop';
import { decisive, type Path } from './trace/paths';
import { judgePolicies } from './trace/policy';
import type { Target } from './trace/service';
import { sourcesOf } from './trace/source';
import { type Judged, judged, JudgedPath, type Request, walk } from './trace/walk';

export interface JudgedFlow {
  readonly flow: Flow & { readonly origin?: Origin };
  /** For a forbidden flow, `reachable` if any name, address or gateway route gets through. */
  readonly verdict: Verdict;
  /** The path that decides the verdict. It is put into words when it is first read. */
  readonly trace: Trace;
}

function isAt({ service, pods }: Endpoint, { location: { pod }, port }: Target): boolean {
  return (
    pod?.namespace === service.namespace && port === pods.port && selects(equalTo(pods.selector), pod.labels) !== false
  );
}

/** Holds paths to an endpoint. An HTTP host may route other URLs elsewhere, which is not this flow's concern. */
function endingAt(endpoint: Endpoint, paths: readonly Path[]): Path[] {
  const arrives = ({ stops }: Path): boolean => stops.some((stop) => isAt(endpoint, stop));
  const someArrive = paths.some(arrives);
  return paths.flatMap((path) => {
    const last = path.stops.at(-1);
    if (arrives(path)) return path;
    if (someArrive && path.byUrl) return [];
    if (!path.complete || !last) return path;
    const message = `the connection ends at ${describeLocation(last.location)} on ${last.port}, not at ${endpoint.name} on ${endpoint.pods.port}`;
    const routed = path.hops.some(({ step }) => step === 'route');
    const rightPods = isAt(endpoint, { ...last, port: endpoint.pods.port });
    const step = routed ? 'route' : rightPods || path.hops[0]?.step !== 'dns' ? 'service' : 'dns';
    // The wrong destination is the cause of whatever a policy says about that destination.
    const cause = path.hops.findLastIndex((hop) => hop.step === step);
    return { ...path, hops: [...path.hops.slice(0, cause + 1), blocked(step, message)] };
  });
}

function follow(context: Context, request: Request, pathsFrom: (source: Location) => Path[]): Judged {
  return judged(context, request, () => {
    const paths = concatMap(sourcesOf(context, request.from), pathsFrom);
    return paths.length > 0 ? decisive(context, paths).hops : [unknown('egress', 'its client is not in the input')];
  });
}

/** Whether a client reaches an address, on the cluster's own engine. No text is built until `trace` is read. */
export function verdictOf(cluster: Cluster, request: Request): Judged {
  const context = contextOf(cluster, undefined, 'every');
  return follow(context, request, (source) => walk(context, source, request));
}

/** The same for a pod's own port, with no lookup and no Service. */
export function podVerdictOf(cluster: Cluster, from: Pod, to: Pod, port: number, protocol = 'TCP'): Judged {
  const context = contextOf(cluster, undefined, 'every');
  const packet = { from: podLocation(from), to: podLocation(to), local: onHostNetwork(from) && ('unknown' as const) };
  const ends = (): Pick<Trace, 'from' | 'to'> => ({ from: from.title, to: `${to.title} on ${port}/${protocol}` });
  return new JudgedPath(context, ends, () => judgePolicies(context, packet, protocol, port));
}

function judge(cluster: Cluster, flow: Flow): Judged {
  const promised = flow.expect === 'reachable';
  const context = contextOf(cluster, undefined, promised ? 'every' : 'some');
  return follow(context, flow.fromHost ? { ...flow, from: flow.fromHost } : flow, (source) => {
    if (!promised) return forbiddenPaths(context, source, flow);
    if (flow.direct && flow.endpoint) return directPaths(context, source, flow, flow.endpoint);
    return flow.endpoint ? endingAt(flow.endpoint, walk(context, source, flow)) : walk(context, source, flow);
  });
}

/** It keeps the verdict alone, since an input may have thousands of flows whose traces are never read. */
class FollowedFlow implements JudgedFlow {
  readonly verdict: Verdict;
  private explained?: Trace;

  constructor(
    private readonly cluster: Cluster,
    readonly flow: JudgedFlow['flow'],
  ) {
    this.verdict = judge(cluster, flow).verdict;
  }

  get trace(): Trace {
    return (this.explained ??= judge(this.cluster, this.flow).trace);
  }
}

/** Each flow of the input, in order, as the cluster's own policy engine would treat it. */
export const judgeFlows: (input: GateInput) => readonly JudgedFlow[] = memoize((input: GateInput) =>
  (input.flows ?? []).map((flow) => new FollowedFlow(clusterOf(input), flow)),
);
