import type { IResolvable, TerraformStack } from 'cdktf';
import type { Construct } from 'constructs';
import type { ClusterFacts, Declarations } from '../model/declarations';
import type { Flow } from '../model/flow';
import type { ImageSettings } from '../model/image';
import { lazy } from './core/lazy';
import { stackOf } from './core/stack';
import { holdsToken } from './encode';

const declared = new WeakMap<TerraformStack, Declarations>();

/**
 * CDKTF searches every key and value for tokens, which is slow for hundreds of flows. It does not search what a
 * post-processor returns, so only the entries that hold a token are given to it.
 */
function resolvable(declarations: Declarations): IResolvable {
  return lazy((context) => {
    const resolved = (value: unknown): unknown => {
      if (!holdsToken(value)) return value;
      return Array.isArray(value) ? value.map(resolved) : context.resolve(value);
    };
    const entries = Object.entries(declarations).map(([key, value]) => [key, resolved(value)]);
    context.registerPostProcessor({ postProcess: () => Object.fromEntries(entries) });
    return {};
  });
}

/** Tells the gate what no Kubernetes object shows, such as the flows that a stack promises. Lists add up. */
export function declare(scope: Construct, more: Partial<Omit<Declarations, 'version'>>): void {
  const stack = stackOf(scope);
  const before = declared.get(stack);
  const all: Declarations = {
    version: 1,
    ...before,
    ...more,
    flows: [...(before?.flows ?? []), ...(more.flows ?? [])],
    lookups: [...(before?.lookups ?? []), ...(more.lookups ?? [])],
    runtimeSecrets: [...(before?.runtimeSecrets ?? []), ...(more.runtimeSecrets ?? [])],
    implied: [...(before?.implied ?? []), ...(more.implied ?? [])],
    verify: [...(before?.verify ?? []), ...(more.verify ?? [])],
    generatedSecrets: [...(before?.generatedSecrets ?? []), ...(more.generatedSecrets ?? [])],
    passwordStores: [...(before?.passwordStores ?? []), ...(more.passwordStores ?? [])],
    chartCopies: [...(before?.chartCopies ?? []), ...(more.chartCopies ?? [])],
    runtimeImages: more.runtimeImages
      ? [...(before?.runtimeImages ?? []), ...more.runtimeImages]
      : before?.runtimeImages,
    claims: more.claims ? [...(before?.claims ?? []), ...more.claims] : before?.claims,
  };
  declared.set(stack, all);
  stack.addOverride('//.underlay', resolvable(all));
}

/** What the construct's stack has declared about its cluster so far. */
export function clusterFactsOf(scope: Construct): ClusterFacts {
  return declared.get(stackOf(scope))?.cluster ?? {};
}

/** Where the pods of the construct's stack pull their images from. */
export function imageSettingsOf(scope: Construct): ImageSettings | undefined {
  return declared.get(stackOf(scope))?.images;
}

/** Promises that these connections are open, or closed. The gate proves each from the synthesized stacks. */
export function promiseFlows(scope: Construct, ...flows: Flow[]): void {
  declare(scope, { flows });
}
