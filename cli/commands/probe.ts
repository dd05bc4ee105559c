import { Option } from 'commander';
import { previewProbe, probe, type ProbeOptions, type ProbePreview } from '../../engine/probe';
import { clusterAt, clustersOf } from '../../engine/probe/app';
import { formatFindings, hasErrors, type ReportFormat } from '../../gate/reports';
import { printable } from '../../gate/reports/text';
import { CNIS } from '../../model/declarations';
import { loadApp } from '../app';
import { engineCommand, type EngineFlags } from '../engine';
import { flowsOption } from '../gate-options';
import { interruptibly } from '../interrupt';
import { formatOption, timeoutOption, withFolder } from '../options';
import { say } from '../output';

interface Flags extends EngineFlags, Pick<ProbeOptions, 'cni' | 'image' | 'concurrency'> {
  readonly context?: string;
  readonly timeout?: number;
  readonly dryRun?: boolean;
  readonly format: ReportFormat;
}

function formatPreview({ probes, skipped }: ProbePreview): string {
  const pods = probes.flatMap(({ client, namespace, labels, image, policy, dials }) => [
    `As ${client}, a Job and a ConfigMap${policy ? ', with a NetworkPolicy,' : ''} in ${namespace} would run ${image}`,
    `  with the labels ${JSON.stringify(labels)}, and dial:`,
    ...dials.map((dial) => `    ${dial}`),
  ]);
  const left = skipped.map(({ flow, reason }) => `Flow "${flow}" would not be dialled, because ${reason}.`);
  return printable([...pods, ...left, 'Nothing was created.'].join('\n'));
}

const DESCRIPTION = 'dial each promised and each forbidden flow from inside the live cluster';

export const command = engineCommand('probe', DESCRIPTION, '--dry-run', '--context staging --flows flows.yaml')
  .argument('[folder]', 'a synthesized folder, in place of --app')
  .addOption(flowsOption())
  .addOption(
    new Option('--context <name>', 'a context of the kubeconfig, in place of an app').conflicts([
      'app',
      'config',
      'stack',
    ]),
  )
  .addOption(
    new Option('--cni <name>', "the engine for the gate's verdict (default: the app's, else portable)").choices(CNIS),
  )
  .option('--image <image>', 'any image with Node.js 20 or later')
  .addOption(timeoutOption('how long one lookup, connection or handshake may take (default: 3)'))
  .option('--concurrency <pods>', 'how many probe pods may run at once (default: 8)', Number)
  .option('--dry-run', 'show what would be created and dialled')
  .addOption(formatOption('text', 'json', 'sarif', 'markdown'))
  .action(async (folder: string | undefined, flags: Flags) => {
    const { context, format } = flags;
    const options = { ...flags, stacks: flags.stack, timeoutSeconds: flags.timeout };
    const clusters = context
      ? [clusterAt({ context }, options)]
      : clustersOf((await loadApp(withFolder(folder, flags))).assembly, options);
    if (flags.dryRun) {
      const preview = await previewProbe(clusters, options);
      return console.log(format === 'json' ? JSON.stringify(preview, null, 2) : formatPreview(preview));
    }
    const findings = await interruptibly((signal) => probe(clusters, { ...options, signal }, say));
    console.log(formatFindings(findings, format));
    if (hasErrors(findings)) process.exitCode = 1;
  });
