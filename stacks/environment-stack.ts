import { TerraformStack } from 'cdktf';
import type { Construct } from 'constructs';
import { declare } from '../index';
import { appSettingsOf } from '../profiles/agyn/app-settings';
import { healthInputsOf } from '../profiles/agyn/checks/inputs';
import type { Component } from '../profiles/agyn/component';
import { clusterFacts, type Environment } from '../profiles/agyn/environment';
import { type StackName, STACKS } from '../profiles/agyn/names';
import { type Platform, platformOf } from '../profiles/agyn/platform';
import { StateBackend } from './backend';

/** What each of Agyn's stacks takes. */
export interface StackProps {
  readonly environment: Environment;
  /** Services of your own, as rows beside the catalogue's. Give every stack the same. */
  readonly services?: readonly Component[];
  /** What the two above come to, where several stacks share it. @internal */
  readonly platform?: Platform;
}

/** One stack of one environment: its state, and its place in the boot order. */
export abstract class EnvironmentStack extends TerraformStack {
  readonly environment: Environment;
  /** @internal */
  readonly platform: Platform;
  /** @internal */
  readonly stage: StackName;

  protected constructor(scope: Construct, id: string, stage: StackName, props: StackProps) {
    super(scope, id);
    const { environment, services, platform = platformOf(environment, services) } = props;
    this.environment = environment;
    this.stage = stage;
    this.platform = platform;
    new StateBackend(this, environment, stage);
    // Write-only attributes came with Terraform 1.11 and OpenTofu 1.11.
    this.addOverride('terraform.required_version', '>= 1.11');
    declare(this, { verify: healthInputsOf(this.platform, stage) });
    declare(this, { order: STACKS.indexOf(stage), cluster: clusterFacts(environment) });
    declare(this, { app: appSettingsOf(environment) });
  }
}
