/** From a request to its paths, and from a path to a trace. */
import type { Client, Flow, HostClient } from '../../model/flow';
import { positionOf } from '../cluster';
import { isOutside, type Location, serviceLocation } from '../cluster/locations';
import { syntheticPod } from '../cluster/pods';
import { portOf, services } from '../cluster/services';
import { withoutRoot } from '../dns/corefile';
import { type Context, withoutPolicies } from './context';
import { type Hop, type Judgement, pass, type Step, type Trace, unknown, type Verdict, verdictOf } from './hop';
import { lookUp } from './lookup';
import { after, type Attempt, lost, type Path, pathsTo } from './paths';
import { describeSource } from './source';

export interface Request extends Pick<Flow, 'to' | 'protocol' | 'resolver' | 'sni'> {
  readonly from: Client | HostClient;
}

/** Host names are not case-sensitive, but placeholders are. */
export function hostOf({ to: { host } }: Request): string {
  if (host.startsWith('<')) return host;
  return (host.startsWith('[') && host.endsWith(']') ? host.slice(1, -1) : host).toLowerCase();
}

export function attemptOf(from: Location, request: Request): Attempt {
  const host = withoutRoot(request.sni?.toLowerCase() ?? hostOf(request));
  return { from, host, port: request.to.port, protocol: request.protocol ?? 'TCP' };
}

/** Public DNS is not in the input, so a public name is taken to lead to the load balancers whose gateways route it. */
function throughLoadBalancers(context: Context, dial: Attempt): Path[] {
  const paths = [...services(context.cluster).values()]
    .filter((service) => service.spec.type === 'LoadBalancer' && portOf(service, dial.port, dial.protocol))
    .flatMap((service) => {
      const start = pass(
        'dns',
        `${dial.host} is taken to lead to the load balancer of ${service.title}, whose gateway routes it`,
      );
      const found = pathsTo(context, { ...dial, balanced: true }, serviceLocation(service));
      const routed = found.some(({ hops }) => hops.some(({ step, outcome }) => step === 'route' && outcome === 'pass'));
      return routed ? found.map((path) => after([start], path)) : [];
    });
  return paths.length > 0
    ? paths
    : [
        lost(
          unknown(
            'dns',
            `no gateway behind a load balancer routes ${dial.host} on port ${dial.port}, so where it leads is not known`,
          ),
        ),
      ];
}

/** A client that is no pod sends no query that a policy could stop. Its names mean what they mean in `default`. */
function walkFromHost(context: Context, dial: Attempt, request: Request): Path[] {
  const { hops, locations } = lookUp(
    withoutPolicies(context),
    syntheticPod('default', {}),
    hostOf(request),
    request.resolver,
  );
  const answer = hops.slice(-1);
  if (locations.length === 0) return [lost(...answer)];
  return locations.flatMap((location) => {
    const published = location.name && !location.ip && isOutside(context.cluster, dial.from) === true;
    return published
      ? throughLoadBalancers(context, dial)
      : pathsTo(context, dial, location).map((path) => after(answer, path));
  });
}

export function walk(context: Context, from: Location, request: Request): Path[] {
  const dial = attemptOf(from, request);
  if (!from.pod) return walkFromHost(context, dial, request);
  const { hops, locations } = lookUp(context, from.pod, hostOf(request), request.resolver);
  if (locations.length === 0) return [lost(...hops)];
  const paths: Path[] = [];
  for (const location of locations) for (const path of pathsTo(context, dial, location)) paths.push(after(hops, path));
  return paths;
}

function toHop({ step, outcome, explain }: Judgement): Hop {
  const { message, notes = [], nearest, fix, source } = explain();
  return {
    ...{ step, outcome, message },
    ...(notes.length > 0 && { notes: [...new Set(notes)] }),
    ...(nearest && { nearest }),
    ...(fix && { fix }),
    ...(source && outcome !== 'pass' && positionOf(source)),
  };
}

export interface Judged {
  readonly verdict: Verdict;
  /** The first step that blocks. */
  readonly failsAt?: Step;
  /** The path that decides the verdict. It is put into words when it is first read. */
  readonly trace: Trace;
}

/** It keeps the verdict alone, and follows the path again if the trace is read. Most never are. */
export class JudgedPath implements Judged {
  readonly verdict: Verdict;
  readonly failsAt?: Step;
  private explained?: Trace;

  constructor(
    private readonly context: Context,
    private readonly ends: () => Pick<Trace, 'from' | 'to'>,
    private readonly follow: () => readonly Judgement[],
  ) {
    const hops = follow();
    this.verdict = verdictOf(hops);
    this.failsAt = hops.find(({ outcome }) => outcome === 'blocked')?.step;
  }

  get trace(): Trace {
    if (this.explained) return this.explained;
    const { verdict, failsAt } = this;
    const hops = this.follow();
    const end = hops.findIndex(({ outcome }) => outcome === 'blocked');
    return (this.explained = {
      verdict,
      ...(failsAt && { failsAt }),
      ...this.ends(),
      cni: this.context.network.cni,
      hops: (end < 0 ? hops : hops.slice(0, end + 1)).map(toHop),
    });
  }
}

export function judged(
  context: Context,
  { from, to, protocol = 'TCP' }: Request,
  follow: () => readonly Judgement[],
): Judged {
  return new JudgedPath(
    context,
    () => ({ from: describeSource(from), to: `${to.host}:${to.port}/${protocol}` }),
    follow,
  );
}
