import { type ITerraformDependable, TerraformResource } from 'cdktf';
import { Construct, Dependable } from 'constructs';
import { waves } from '../../model/waves';
import { localDependencies } from '../core/stack';
import { type Awaitable, type Ordered, Readiness, type WaitProps } from './readiness';

/** What a step passes on to the construct that it creates. */
export type StepProps = Required<Ordered> & WaitProps;

/** One construct of a `Rollout`, with the names of the steps that it comes after. */
export interface Step {
  readonly name: string;
  /** Names of steps in the same rollout. */
  readonly dependsOn?: readonly string[];
  /** Steps that must come after this one. A name that the rollout lacks is passed over. */
  readonly neededBy?: readonly string[];
  readonly create: (props: StepProps) => ITerraformDependable | Awaitable;
}

/** The properties of a `Rollout`. */
export interface RolloutProps extends Ordered, Pick<WaitProps, 'timeoutSeconds'> {
  readonly steps: readonly Step[];
}

const isAwaited = (step: ITerraformDependable | Awaitable): step is Awaitable =>
  'waitTargets' in step && step.waitTargets.length > 0;

/** One thing to depend on in place of many, which keeps Terraform's graph linear in the number of steps. */
function joined(scope: Construct, id: string, all: readonly ITerraformDependable[]): readonly ITerraformDependable[] {
  if (all.length <= 1) return all;
  return [
    new TerraformResource(scope, id, {
      terraformResourceType: 'terraform_data',
      dependsOn: localDependencies(scope, all),
    }),
  ];
}

/** Creates steps in waves: each starts once the whole wave before it is ready, with one wait per wave. */
export class Rollout extends Construct {
  /** For `dependsOn`, to come after every step. */
  readonly done: readonly ITerraformDependable[];

  constructor(scope: Construct, id: string, { steps, dependsOn, timeoutSeconds }: RolloutProps) {
    super(scope, id);
    const needed = new Map<string, string[]>();
    for (const { name, neededBy = [] } of steps) {
      for (const other of neededBy) needed.set(other, [...(needed.get(other) ?? []), name]);
    }
    const ordered = steps.map((step) => ({
      ...step,
      dependsOn: [...(step.dependsOn ?? []), ...(needed.get(step.name) ?? [])],
    }));
    // The steps are created in the scope of the rollout, so `node.addDependency` has to be told which they are.
    const dependencyRoots: Construct[] = [];
    Dependable.implement(this, { dependencyRoots });
    let before: readonly ITerraformDependable[] = localDependencies(this, dependsOn);
    for (const [index, wave] of waves(ordered, this.node.path).entries()) {
      const start = joined(scope, `${id}-start-${index + 1}`, before);
      const created: ReturnType<Step['create']>[] = [];
      for (const { create } of wave) created.push(create({ dependsOn: start, wait: false, timeoutSeconds }));
      const of = created.filter(isAwaited);
      const others = created.filter((step) => !isAwaited(step));
      before =
        of.length === 0
          ? created
          : [new Readiness(scope, `${id}-wave-${index + 1}`, { of, dependsOn: others, timeoutSeconds })];
      const parts: unknown[] = [...created, ...before];
      dependencyRoots.push(
        ...parts.filter(Construct.isConstruct).flatMap((part) => Dependable.of(part).dependencyRoots),
      );
    }
    this.done = before;
  }
}
