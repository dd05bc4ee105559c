import { TerraformStack, Token } from 'cdktf';
import type { Construct } from 'constructs';
import { InputError } from '../../model/errors';
import type { Flow } from '../../model/flow';
import { canonical } from '../../model/json';
import { promiseFlows } from '../declare';
import { clusterKey } from '../kubernetes/claims';
import { flowsFor } from './flows';
import { Peer } from './peer';
import { policyOf } from './policy';
import { policyPort, type PolicyPort, type Port } from './port';
import { nameOf, type Owner, type PodsTarget, type Target } from './target';

/** A construct that stands for some pods. */
export interface Connectable {
  readonly connections: Connections;
}

type OwnedPods = PodsTarget & { readonly owner: Owner };

const promisedByStack = new WeakMap<TerraformStack, Set<string>>();

/**
 * What some pods may dial, and be dialled by. One call writes the client's egress rule, the server's ingress rule and
 * the flow that the gate proves. Ports are the server pods' own. Left out, they are the server's main port.
 *
 * A first connection confines the pods in its direction: from then on they have their declared connections, and DNS.
 */
export class Connections {
  /** These pods as a peer, with their host, port and URL. */
  readonly peer: Peer;
  /** Whether the pods may dial the API server. @internal */
  dialsApiServer = false;

  /** @internal */
  static of(pods: OwnedPods): Connections {
    return new Connections(pods);
  }

  private constructor(private readonly pods: OwnedPods) {
    this.peer = Peer.of(pods);
  }

  /** Lets these pods open connections to `server`. */
  allowTo(server: Connectable | Peer, ...ports: Port[]): void {
    const target = this.targetOf(server);
    this.connect(this.pods, target, ports);
    this.dialsApiServer ||= target.kind === 'api-server';
  }

  /** Lets `client` open connections to these pods. */
  allowFrom(client: Connectable | Peer, ...ports: Port[]): void {
    this.connect(this.targetOf(client), this.pods, ports);
  }

  /**
   * Promises that these pods cannot reach `server`, by default on any port that it has. A NetworkPolicy cannot deny,
   * so this writes no rule. The gate fails if anything leaves the way open, now or after a later change.
   */
  denyTo(server: Connectable | Peer, ...ports: Port[]): void {
    this.forbid(this.pods, this.targetOf(server), ports);
  }

  /** Promises that `client` cannot reach these pods, as `denyTo` does. */
  denyFrom(client: Connectable | Peer, ...ports: Port[]): void {
    this.forbid(this.targetOf(client), this.pods, ports);
  }

  /**
   * A connection that a construct needs of itself. It confines nothing, and is written at an end only if something
   * else confines that end.
   * @internal
   */
  need(client: Connectable | Peer, server: Connectable | Peer): void {
    this.connect(this.targetOf(client), this.targetOf(server), [], false);
  }

  private connect(client: Target, server: Target, given: readonly Port[], isDeclared = true): void {
    const ports = this.portsFor(
      client,
      server,
      given,
      server.kind === 'api-server' ? server.ports : server.ports.slice(0, 1),
    );
    let isPromised = false;
    const promise = (): void => {
      if (!isPromised) this.promise(flowsFor(client, server, ports, 'reachable'));
      isPromised = true;
    };
    for (const [end, direction, peer] of [
      [client, 'egress', server],
      [server, 'ingress', client],
    ] as const) {
      if (end.kind !== 'pods') continue;
      const policy = policyOf(end, this.scope);
      if (isDeclared && end.owner?.confined) policy.confine(direction);
      policy.allow({ direction, peer, ports, onWritten: promise });
    }
    if (isDeclared) promise();
  }

  private forbid(client: Target, server: Target, given: readonly Port[]): void {
    const flows = flowsFor(client, server, this.portsFor(client, server, given, server.ports), 'blocked');
    if (flows.length === 0)
      this.refuse('the gate cannot tell which pods a ServiceLookup stands for here; use Peer.pods');
    this.promise(flows);
  }

  private portsFor(
    client: Target,
    server: Target,
    given: readonly Port[],
    usual: readonly PolicyPort[],
  ): readonly PolicyPort[] {
    if (client.kind === 'host') this.refuse(`a policy cannot tell a client by its name, ${client.host}; use Peer.cidr`);
    const ports = given.length > 0 ? given.map((port) => policyPort(port, this.scope.node.path)) : usual;
    return ports.length > 0
      ? ports
      : this.refuse(`${nameOf(server)} has no port; give it one, or name one in this call`);
  }

  private targetOf(other: Connectable | Peer): Target {
    const target = other instanceof Peer ? other.target : other?.connections?.peer.target;
    if (!target)
      this.refuse('expected a Peer, or a construct that has "connections"; for the pods of a chart, use Pods');
    if (target.kind !== 'pods' || !target.owner) return target;
    const [here, there] = [TerraformStack.of(this.scope), TerraformStack.of(target.owner.construct)];
    if (here === there) return target;
    if (clusterKey(here) !== clusterKey(there)) {
      this.refuse(`${target.owner.construct.node.path} is on another cluster; use Peer.host or Peer.cidr`);
    }
    // CDKTF would fetch such a value through remote state, and two stacks that dial each other would form a cycle.
    if ([this.pods, target].some(({ namespace, selector }) => Token.isUnresolved(canonical([namespace, selector])))) {
      this.refuse(`a connection to stack ${there.node.id} needs names that are known at synthesis; pass plain text`);
    }
    return target;
  }

  private promise(flows: readonly Flow[]): void {
    const stack = TerraformStack.of(this.scope);
    const promised = promisedByStack.get(stack) ?? new Set<string>();
    promisedByStack.set(stack, promised);
    const isNew = (flow: Flow): boolean => promised.size < promised.add(canonical(flow)).size;
    promiseFlows(this.scope, ...flows.filter(isNew));
  }

  private get scope(): Construct {
    return this.pods.owner.construct;
  }

  private refuse(problem: string): never {
    throw new InputError(`${this.scope.node.path}: ${problem}`);
  }
}
