import { join } from 'node:path';
import type { Assembly } from '../../engine/assembly';
import { type AppSource, outdirOf, synthesize } from '../../engine/synthesize';
import { resolveApp } from '../app';
import { appCommand, type AppOptions } from '../options';
import { say } from '../output';

export async function synthesizeAndWarn(source: AppSource, out?: string): Promise<Assembly> {
  // The CDKTF CLI sets the first for its app; a user, or the sandbox, sets the second for the CDKTF CLI.
  const { CDKTF_OUTDIR, CDKTF_OUTPUT } = process.env;
  const usual = 'build' in source ? (CDKTF_OUTDIR ?? CDKTF_OUTPUT ?? 'cdktf.out') : outdirOf(source);
  const assembly = await synthesize(source, out ?? usual);
  const warnings = new Set(
    assembly.stacks.flatMap(({ settings }) => settings.warnings ?? []).map(({ message }) => message),
  );
  for (const message of warnings) say(`warning: ${message}`);
  return assembly;
}

const DESCRIPTION = 'write the Terraform for every stack; needs no cluster and no tools';

export const command = appCommand('synth', DESCRIPTION, '-c staging.yaml --out staging.out')
  .option('--out <dir>', 'where to write (default: cdktf.out)')
  .action(async (options: AppOptions & { readonly out?: string }) => {
    const { stacks } = await synthesizeAndWarn(resolveApp(options).source, options.out);
    for (const { directory } of stacks) console.log(join(directory, 'cdk.tf.json'));
  });
