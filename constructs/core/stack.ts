/** What a stack gains by holding any of our constructs. No base class is needed. */
import { Aspects, type ITerraformDependable, TerraformStack } from 'cdktf';
import { Construct } from 'constructs';
import type { JsonObject } from '../../model/json';
import { guardData, needsGuard } from '../data-guard/guard';
import { applyNodeDependencies, refuseRemoteDependencies } from './node-dependencies';

const prepared = new WeakSet<TerraformStack>();

/** The construct's stack. At synthesis it will honour `node.addDependency` and guard its data. */
export function stackOf(scope: Construct): TerraformStack {
  const stack = TerraformStack.of(scope);
  if (prepared.has(stack)) return stack;
  prepared.add(stack);
  Aspects.of(stack).add({
    visit: (node) => {
      if (node !== stack) return;
      applyNodeDependencies(stack);
      if (!needsGuard(stack)) return;
      // Only the rendered configuration shows what overrides and tokens make of the stack.
      const config: JsonObject = stack.toTerraform();
      refuseRemoteDependencies(config);
      guardData(stack, config);
    },
  });
  return stack;
}

/**
 * The `dependsOn` for a Terraform resource in `scope`. Terraform cannot wait for something in another stack, so such a
 * dependency orders the two stacks instead.
 */
export function localDependencies<T extends ITerraformDependable>(scope: Construct, dependsOn: readonly T[] = []): T[] {
  const stack = stackOf(scope);
  const homeOf = (dependency: T): TerraformStack =>
    Construct.isConstruct(dependency) ? TerraformStack.of(dependency) : stack;
  for (const other of dependsOn.map(homeOf)) if (other !== stack) stack.addDependency(other);
  return dependsOn.filter((dependency) => homeOf(dependency) === stack);
}
