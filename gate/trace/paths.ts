/** Every way that a connection to an address can go: one path for each backend, and for each route behind a gateway. */
import { numberAt } from '../../model/json';
import { best, mapped } from '../cluster/collections';
import { type Frontend, frontendAt } from '../cluster/frontends';
import { familyOf } from '../cluster/ip';
import { isOnNode, type Location, podLocation } from '../cluster/locations';
import type { Pod } from '../cluster/pods';
import { agreed, type Truth } from '../cluster/truth';
import { ROUTE_DIALECTS } from '../dialects';
import { cacheAt } from '../dns/node-cache';
import type { Packet } from '../reach/policy';
import type { Context } from './context';
import { decidingHop, type Judgement, unknown, verdictOf } from './hop';
import { judgePolicies } from './policy';
import type { Arrival, Forward } from './route';
import { admittedFromOutside, direct, type Target, translate, type Translation } from './service';

export interface Path {
  /** All of them, also those after one that blocks. */
  readonly hops: readonly Judgement[];
  /** Each gateway and backend on the way, with the number of hops up to it. */
  readonly stops: readonly (Target & { readonly after: number })[];
  /** Whether it was followed to its last stop, rather than lost on the way. */
  readonly complete: boolean;
  /** Whether a gateway takes it only for some URLs. */
  readonly byUrl?: boolean;
}

export interface Attempt {
  readonly from: Location;
  readonly port: number;
  readonly protocol: string;
  /** The name by which a gateway routes. */
  readonly host: string;
  /** The name that it asks for, if it is a DNS query. */
  readonly query?: string;
  /** It comes from outside the cluster, through the load balancer of the Service that it dials. */
  readonly balanced?: boolean;
}

export const lost = (...hops: readonly Judgement[]): Path => ({ hops, stops: [], complete: false });

export function after(hops: readonly Judgement[], path: Path): Path {
  if (hops.length === 0) return path;
  const stops = mapped(path.stops, (stop) => ({
    location: stop.location,
    port: stop.port,
    after: stop.after + hops.length,
  }));
  return { hops: hops.concat(path.hops), stops, complete: path.complete, byUrl: path.byUrl };
}

/** Whether a Service's only backend is the client itself. */
function isHairpin(client: Pod | undefined, { location: { pod }, replicas = [] }: Target): boolean {
  if (!pod || pod !== client || replicas.length > 1) return false;
  const { workload } = pod;
  return (
    pod.ips.length > 0 ||
    (workload?.kind !== 'DaemonSet.apps' && (numberAt(workload?.object, 'spec', 'replicas') ?? 1) === 1)
  );
}

/** Whether the backend sees the packet come from itself, or from its own node. */
function isLocal({ cluster, network }: Context, from: Location, target: Target, dialled?: Frontend): Truth {
  if (dialled?.masked) return 'unknown';
  if (dialled && network.engine.admitsHairpin && isHairpin(from.pod, target)) return true;
  // Only k3s runs ordinary pods on the nodes of its control plane by default.
  if (from.apiServer ? cluster.facts.kind !== 'k3s' : !isOnNode(cluster, from)) return false;
  const name = from.node?.name;
  const replicas = target.replicas ?? [target.location.pod];
  return agreed(replicas.map((pod) => (name && pod?.spec.nodeName ? pod.spec.nodeName === name : 'unknown')));
}

function packetTo(context: Context, dial: Attempt, target: Target, frontend?: Frontend, viaGateway = false): Packet {
  const { location: to, port: targetPort } = target;
  const { pod } = dial.from;
  return {
    from: pod ? podLocation(pod, familyOf(to.ip) ?? to.family) : dial.from,
    to,
    dialled: frontend && {
      location: frontend.location,
      port: frontend.port,
      service: frontend.service,
      servicePort: frontend.servicePort,
      masked: frontend.masked,
      protocol: dial.protocol,
      targetPort,
    },
    direct: !frontend && !viaGateway,
    promised: context.needs === 'every',
    local: to.pod && isLocal(context, dial.from, target, frontend),
    host: dial.host,
    query: dial.query,
  };
}

/** A pod may serve several dialects, as Istio's gateway serves Ingresses too. One that takes the connection is enough. */
function forwardsOf({ cluster }: Context, arrival: Arrival): Forward[] | undefined {
  const answers: Forward[][] = [];
  for (const dialect of ROUTE_DIALECTS) {
    const forwards = dialect.route(cluster, arrival);
    if (forwards) answers.push(forwards);
  }
  if (answers.length < 2) return answers[0];
  const openness = (forwards: readonly Forward[]): number => -SEVERITY[verdictOf(forwards.map(({ hop }) => hop))];
  return best(answers, openness)[0];
}

const MOST_GATEWAYS = 2;

function follow(context: Context, dial: Attempt, { hop, to, byUrl }: Forward, gateways: number): Path[] {
  if (!to) return [{ ...lost(hop), byUrl, complete: hop.outcome === 'pass' }];
  const next: Translation =
    'service' in to
      ? translate(context, to.service, { ...to, protocol: 'TCP' })
      : { targets: [{ location: { name: to.outside }, port: to.port }] };
  const hops = next.hop ? [hop, next.hop] : [hop];
  // The gateway dials pods, not their Service's address.
  const paths = next.targets.flatMap((target) => deliver(context, dial, target, undefined, gateways + 1));
  return (paths.length > 0 ? paths : [lost()]).map((path) => ({ ...after(hops, path), byUrl }));
}

function deliver(context: Context, dial: Attempt, target: Target, dialled?: Frontend, gateways = 0): Path[] {
  const { pod } = target.location;
  const hops = judgePolicies(
    context,
    packetTo(context, dial, target, dialled, gateways > 0),
    dial.protocol,
    target.port,
  );
  const arrived: Path = {
    hops,
    stops: [{ location: target.location, port: target.port, after: hops.length }],
    complete: true,
  };
  // A promise does not rely on a gateway's fallback from the Service's port to the pod's.
  const servicePort = context.needs === 'every' ? dialled?.servicePort : undefined;
  const forwards =
    pod && dial.protocol === 'TCP' && forwardsOf(context, { pod, port: target.port, servicePort, host: dial.host });
  if (!pod || !forwards) return [arrived];
  const rest =
    gateways < MOST_GATEWAYS
      ? forwards.flatMap((forward) =>
          follow(context, { ...dial, from: podLocation(pod), balanced: false }, forward, gateways),
        )
      : [lost(unknown('route', `the route passes more than ${MOST_GATEWAYS} gateways`))];
  return rest.map((path) => after(hops, path)).map((path) => ({ ...path, stops: [...arrived.stops, ...path.stops] }));
}

/** Paths of which only one is real. Unless they agree, the verdict is unknown. */
function oneOf(paths: readonly Path[], why: string): Path[] {
  const [closed] = best(paths, ({ hops }) => SEVERITY[verdictOf(hops)]);
  const cause = closed && decidingHop(closed.hops);
  if (!closed || !cause || paths.every(({ hops }) => verdictOf(hops) === verdictOf(closed.hops)))
    return paths.slice(0, 1);
  const explain: Judgement['explain'] = () => ({
    ...cause.explain(),
    message: `${cause.explain().message}, but ${why}`,
  });
  return [
    {
      ...closed,
      hops: closed.hops.map((hop) => (hop.outcome === 'blocked' ? { ...hop, outcome: 'unknown', explain } : hop)),
    },
  ];
}

function pathsThroughService(context: Context, dial: Attempt, location: Location): Path[] {
  const { port, protocol } = dial;
  const found = frontendAt(context.cluster, location, port, protocol);
  const entry: ReturnType<typeof admittedFromOutside> =
    found && !dial.from.pod
      ? admittedFromOutside(context.cluster, dial.from, found, dial.balanced)
      : { frontend: found };
  const dialled = entry.frontend;
  const { hop, targets } = dialled
    ? translate(context, dialled.service, { port: dialled.servicePort, protocol, family: familyOf(location.ip) })
    : direct(context.cluster, location, port, protocol);
  const hops = [entry.hop, hop].filter((each) => each !== undefined);
  if (targets.length === 0) return [lost(...hops)];
  const paths: Path[] = [];
  for (const target of targets)
    for (const path of deliver(context, dial, target, dialled)) paths.push(after(hops, path));
  const guessed = targets.length > 1 && targets.every((target) => target.location.apiServer && !target.location.ip);
  return guessed ? oneOf(paths, "the API server's own port is not in the input, and may be 443 or 6443") : paths;
}

export function pathsTo(context: Context, dial: Attempt, location: Location): Path[] {
  const cache = dial.port === 53 ? cacheAt(context.cluster, dial.from, location) : undefined;
  if (!cache) return pathsThroughService(context, dial, location);
  const cached = deliver(context, dial, { location: cache, port: dial.port });
  if (context.network.cni !== 'cilium' || !location.service) return cached;
  const why = "Cilium takes the query past the node's DNS cache if it replaces kube-proxy";
  return oneOf([...cached, ...pathsThroughService(context, dial, location)], why);
}

const SEVERITY = { reachable: 0, unknown: 1, blocked: 2 };

/** The path that speaks for all: the one that fails first where every path must pass, else the most open. */
export function decisive({ needs }: Context, paths: readonly Path[]): Path {
  if (paths.length === 1 && paths[0]) return paths[0];
  const worst = best(paths, ({ hops }) => (needs === 'every' ? 1 : -1) * SEVERITY[verdictOf(hops)]);
  const failsAfter = ({ hops }: Path): number => hops.findIndex((hop) => hop === decidingHop(hops));
  return (
    (needs === 'every' ? best(worst, (path) => -failsAfter(path)) : worst)[0] ??
    lost(unknown('service', 'there is nothing to follow'))
  );
}
