import { mkdirSync } from 'node:fs';
import { App, type AppConfig } from 'cdktf';
import type { Environment } from '../profiles/agyn/environment';
import { platformOf } from '../profiles/agyn/platform';
import { addStacks } from '.';
import type { EnvironmentStack, StackProps } from './environment-stack';

type EnvironmentAppProps = Pick<AppConfig, 'context'> & Pick<StackProps, 'platform'>;

/** An App that holds one environment and nothing else. */
export class EnvironmentApp extends App {
  /** In boot order. */
  readonly stacks: readonly EnvironmentStack[];

  constructor(environment: Environment, outdir: string, props: EnvironmentAppProps = {}) {
    // Check the settings first, so that bad input leaves no folder behind.
    const { context, platform = platformOf(environment) } = props;
    mkdirSync(outdir, { recursive: true });
    super({ outdir, context, stackTraces: false });
    this.stacks = addStacks(this, { environment, platform });
  }
}
