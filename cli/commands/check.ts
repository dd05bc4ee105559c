import { existsSync } from 'node:fs';
import { Option } from 'commander';
import type { ReportFormat } from '../../gate/reports';
import { counted } from '../../model/text';
import { flowsOption, gateCommand, type InputOptions, repeated } from '../gate-options';
import { formatOption } from '../options';
import { show } from '../output';

interface Options extends InputOptions {
  readonly format: ReportFormat;
  readonly strict?: boolean;
  readonly writeWaivers?: string;
  readonly writeFlows?: string;
}

const EXAMPLES = `
Examples:
  underlay check .                               a repository: manifests, Kustomize, Helm, Flux, Argo CD
  underlay check . --write-waivers waivers.yaml  accept today's findings, so that only new ones fail
  underlay check . --write-flows flows.yaml      start a flows file from the addresses in the manifests
  helm template shop ./chart | underlay check - -n shop`;

async function check(paths: string[], options: Options): Promise<void> {
  const [{ gatherClusters }, { judgeClusters }, { formatReport, fails }] = await Promise.all([
    import('../gate-input.js'),
    import('../../gate/judge.js'),
    import('../../gate/reports/index.js'),
  ]);
  const { writeWaivers, writeFlows, waivers = [] } = options;
  const extended = writeWaivers !== undefined && existsSync(writeWaivers) ? [...waivers, writeWaivers] : waivers;
  const { clusters, files, options: judging } = await gatherClusters(paths, { ...options, waivers: extended });
  if (writeFlows !== undefined) {
    const count = (await import('../../gate/baseline.js')).writeFlows(writeFlows, clusters);
    console.log(
      `Wrote ${counted(count, 'flow')} to ${writeFlows}. Keep it in a checked folder, or name it with --flows.`,
    );
    return;
  }
  const report = judgeClusters(clusters, files, judging);
  if (writeWaivers !== undefined) {
    const count = (await import('../../gate/baseline.js')).addWaivers(writeWaivers, report.findings);
    console.log(
      `Added ${counted(count, 'waiver')} to ${writeWaivers}. Keep it in a checked folder, or name it with --waivers.`,
    );
    return;
  }
  (options.format === 'text' ? show : console.log)(formatReport(report, options.format));
  if (fails(report, options.strict)) process.exitCode = 1;
}

export const command = gateCommand('check')
  .description('find broken references and blocked dependencies, and prove the promised flows')
  .addOption(flowsOption())
  .option('--waivers <file>', 'a file of waivers', repeated)
  .option('--strict', 'also fail on a warning, and on a source that could not be rendered')
  .option('--write-waivers <file>', 'add a waiver for each finding to this file, instead of reporting')
  .addOption(
    new Option('--write-flows <file>', 'write the addresses that workloads dial as a new flows file').conflicts(
      'writeWaivers',
    ),
  )
  .addOption(formatOption('text', 'json', 'sarif', 'markdown'))
  .addHelpText('after', EXAMPLES)
  .action(check);
