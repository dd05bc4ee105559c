import { mkdirSync } from 'node:fs';
import { App } from 'cdktf';
import type { Environment } from '../profiles/agyn/environment';
import { platformOf } from '../profiles/agyn/platform';
import { addStacks } from '.';
import type { EnvironmentStack } from './environment-stack';

/** An App that holds one environment and nothing else. */
export class EnvironmentApp extends App {
  /** In boot order. */
  readonly stacks: readonly EnvironmentStack[];

  constructor(environment: Environment, outdir: string) {
    // Check the settings first, so that bad input leaves no folder behind.
    const platform = platformOf(environment);
    mkdirSync(outdir, { recursive: true });
    super({ outdir, stackTraces: false });
    this.stacks = addStacks(this, { environment, platform });
  }
}
