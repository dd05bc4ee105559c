import { type ITerraformDependable, TerraformResource } from 'cdktf';
import type { Construct } from 'constructs';
import { packagePath } from '../../model/package';
import { lazyText } from '../core/lazy';
import { localDependencies } from '../core/stack';
import { literal } from '../encode';
import { INPUT_VARIABLE } from '../program';

export interface LocalProgramProps {
  /** Within this package's compiled constructs. */
  readonly file: string;
  /** What the program is to do. It is called at synthesis, when the stack has its providers. */
  readonly input: () => unknown;
  readonly dependsOn?: readonly ITerraformDependable[];
  /** It runs again when one of these changes. */
  readonly triggers?: readonly string[];
  /** @default 'create' */
  readonly when?: 'create' | 'destroy';
}

/** A step that Terraform takes by running one of our programs, with no shell involved. A failed one runs again. */
export function localProgram(scope: Construct, id: string, props: LocalProgramProps): TerraformResource {
  const { file, input, dependsOn, triggers, when } = props;
  const resource = new TerraformResource(scope, id, {
    terraformResourceType: 'terraform_data',
    dependsOn: localDependencies(scope, dependsOn),
    provisioners: [
      {
        type: 'local-exec',
        when,
        interpreter: ['node'],
        command: literal(packagePath('dist/constructs', file)),
        environment: { [INPUT_VARIABLE]: lazyText(() => literal(JSON.stringify(input()))) },
      },
    ],
  });
  if (triggers) resource.addOverride('triggers_replace', triggers);
  return resource;
}
