/** A cluster-scoped name has one owner. With two, the last apply wins, and the first destroy takes it from both. */
import { HelmProvider } from '@cdktf/provider-helm/lib/provider';
import { KubernetesProvider } from '@cdktf/provider-kubernetes/lib/provider';
import { TerraformStack } from 'cdktf';
import type { Construct } from 'constructs';
import { resolve } from 'node:path';
import { InputError } from '../../model/errors';
import { textAt, textsAt } from '../../model/json';
import { CLUSTER_SCOPED, kindOf } from '../../model/kinds';
import type { KubeObject } from '../../model/objects';

type Provider = HelmProvider | KubernetesProvider;

interface Claim {
  readonly owner: Construct;
  readonly objects: readonly KubeObject[];
  readonly provider?: Provider;
}

const claimsByApp = new WeakMap<Construct, Claim[]>();

/** Synthesis reads no kubeconfig, so two contexts that lead to one server count as two clusters. */
function clusterKey({ owner, provider }: Claim): string {
  const candidates = provider
    ? [provider]
    : TerraformStack.of(owner)
        .allProviders()
        .filter(({ alias }) => !alias);
  const keys = candidates.flatMap((one) => {
    const config =
      one instanceof HelmProvider ? one.kubernetes : one instanceof KubernetesProvider ? inputsOf(one) : [];
    const files = [textAt(config, 'configPath') ?? [], textsAt(config, 'configPaths')].flat();
    const parts = [textAt(config, 'configContext') ?? [], files.map((file) => resolve(file))].flat();
    return textAt(config, 'host') ?? (parts.join(' in ') || []);
  });
  return keys[0] ?? 'that the providers default to';
}

function inputsOf({ host, configContext, configPath, configPaths }: KubernetesProvider): unknown {
  return { host, configContext, configPath, configPaths };
}

function collisions(claims: readonly Claim[]): string[] {
  const defined = claims
    .flatMap(({ objects }) => objects)
    .filter((object) => object.kind === 'CustomResourceDefinition' && textAt(object, 'spec', 'scope') === 'Cluster')
    .map((crd) => `${textAt(crd, 'spec', 'names', 'kind')}.${textAt(crd, 'spec', 'group')}`);
  const clusterWide = new Set([...CLUSTER_SCOPED, ...defined]);
  const owners = new Map<string, Construct>();
  return claims.flatMap((claim) => {
    const cluster = clusterKey(claim);
    return claim.objects.flatMap((object) => {
      const { kind, metadata } = object;
      if (!clusterWide.has(kindOf(object))) return [];
      const key = JSON.stringify([cluster, kindOf(object), metadata.name]);
      const first = owners.get(key);
      if (!first) {
        owners.set(key, claim.owner);
        return [];
      }
      const who = [first, claim.owner].map((owner) => `stack ${TerraformStack.of(owner).node.id} (${owner.node.path})`);
      return (
        `${kind} ${metadata.name} is claimed by both ${who.join(' and ')}, on the cluster ${cluster}; ` +
        'define it in one place, or give each its own name'
      );
    });
  });
}

/**
 * Records that `owner` creates these objects. Synthesis fails if anything else in the App creates a cluster-scoped one
 * of them on the same cluster.
 *
 * @param provider - Left out: the stack's default providers.
 */
export function claimNames(owner: Construct, objects: readonly KubeObject[], provider?: Provider): void {
  const app = owner.node.root;
  const claims = claimsByApp.get(app) ?? [];
  claimsByApp.set(app, claims);
  claims.push({ owner, objects, provider });
  if (claims.length > 1) return;
  // Judged at synthesis, when every stack has its providers. CDKTF validates stacks, and never the App itself.
  // The owner will not do, since a handover may take it out of the tree.
  TerraformStack.of(owner).node.addValidation({
    validate: () => {
      const found = collisions(claims);
      if (found.length > 0) throw new InputError(found.join('\n'));
      return [];
    },
  });
}
