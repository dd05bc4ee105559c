import type { ReportFormat } from '../../gate/reports';
import { counted } from '../../model/text';
import { flowsOption, gateCommand, type InputOptions, repeated } from '../gate-options';
import { formatOption } from '../options';

export const command = gateCommand('check')
  .description('prove the flows, pins and boot order of one cluster')
  .addOption(flowsOption())
  .option('--waivers <file>', 'a file of waivers', repeated)
  .addOption(formatOption('text', 'json', 'sarif', 'markdown'))
  .action(async (paths: string[], options: InputOptions & { format: ReportFormat }) => {
    const [{ gather, note }, { judge }, { formatFindings, hasErrors }] = await Promise.all([
      import('../gate-input.js'),
      import('../../gate/judge.js'),
      import('../../gate/reports/index.js'),
    ]);
    const gathered = await gather(paths, options);
    const { objects, flows = [] } = gathered.input;
    if (flows.length === 0) note('no flows are promised, so none was proved; add --flows FILE or -c FILE');
    else note(`judging ${counted(objects.length, 'object')} and ${counted(flows.length, 'flow')}`);
    const findings = judge(gathered.input, gathered.options);
    console.log(formatFindings(findings, options.format));
    if (hasErrors(findings)) process.exitCode = 1;
  });
