/** Agyn as the default app. It reaches the engine as any app does: as a function that synthesizes, and a plugin. */
import { join } from 'node:path';
import type { BuildSource } from '../engine/synthesize';
import type { Environment } from '../profiles/agyn/environment';
import { platformOf } from '../profiles/agyn/platform';
import type { SandboxProfile } from '../sandbox';

export { type Environment, loadEnvironment } from '../profiles/agyn/environment';
export { CLUSTER_KINDS, environmentTemplate } from '../profiles/agyn/environment/template';
export { deliveryOf, HANDOVER, ROUTES_RELEASES } from '../profiles/agyn/handover';
export { AGYN_PLUGIN } from '../profiles/agyn/plugin';

export function agynApp(environment: Environment): BuildSource {
  // Bad settings are refused before a folder is made.
  const platform = platformOf(environment);
  return {
    outdir: join(environment.workDir, 'cdktf.out'),
    build: async (outdir, context) => {
      // This is the only place where the command line loads CDKTF.
      const { EnvironmentApp } = await import('../stacks/app.js');
      const synth = async (): Promise<void> => new EnvironmentApp(environment, outdir, { platform, context }).synth();
      // CDKTF records the whole call stack for each of a thousand tokens, so the app starts from an empty one.
      await new Promise((resolve) => setImmediate(() => resolve(synth())));
    },
  };
}

/** Agyn's contracts and stand-ins, which only `sandbox up` needs. */
export async function loadSandboxProfile(): Promise<SandboxProfile> {
  return (await import('../profiles/agyn/sandbox/index.js')).AGYN_SANDBOX;
}
